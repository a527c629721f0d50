// The general convolution's weight gradient: any window and groups, on views.
#include <fmt/core.h>

#include <map>

#include "engine/providers/native/gradient_tilings.h"
#include "engine/providers/native/native.h"
#include "kernels/implicit_gemm/winograd.h"

namespace cnnbench::providers::native {
namespace {

bool suits_implicit_wgrad(const Convolution& shape) {
  // A tap's distance from the window's corner takes 15 bits, and a weight's index 31.
  return shape.pass == Pass::weight_gradient && has_few_enough_pixels(shape) && !is_depthwise(shape) &&
         std::max(shape.window.rows.span(), shape.window.columns.span()) < (1 << 15) &&
         shape.weight_values() < (1 << 30);
}

compile::KernelType gradient_type(std::string_view name, const NativeTarget& target, bool by_winograd) {
  using Known = std::map<Convolution, std::vector<gemm::GradientTiling>>;
  const auto match = [=, known = std::make_shared<Known>()](Match& region) {
    const op::Convolve& convolve = *region.take<op::Convolve>();
    const Convolution& shape = convolve.shape;
    gemm::GradientTask task{.problem = problem_of(shape), .dweights = region.write<float>(convolve.weights)};
    std::tie(task.input, task.input_pitch) = take_operand(region, convolve.input, shape.channels);
    std::tie(task.doutput, task.doutput_pitch) = take_operand(region, convolve.output, shape.filters);
    const gemm::Problem products = by_winograd ? gemm::winograd_products(task.problem) : task.problem;
    const std::int64_t transformed_bytes = by_winograd ? gemm::WinogradWorkspace(products, true).rest : 0;
    task.problem.images = region.images();
    region.require(fits_32_bits(region));
    region.offer_each([=, most_bytes = region.limits().workspace_bytes]() mutable {
      const auto [tilings, is_new] = known->try_emplace(shape);
      if (is_new) tilings->second = gradient_tilings(products, shape.precision, target);
      std::vector<compile::Candidate> candidates;
      for (const gemm::GradientTiling& tiling : tilings->second) {
        const gemm::GradientLayout layout(products, tiling);
        const std::int64_t workspace_bytes = transformed_bytes + layout.workspace_bytes(tiling);
        if (workspace_bytes > most_bytes) continue;
        kernels::BlockShape block = block_of(products, tiling, target);
        task.tiling = tiling;
        task.shared_bytes = block.shared_bytes =
            padded_shared_bytes(block.shared_bytes, target.card, target.shared_limit);
        candidates.push_back({.run =
                                  [task, by_winograd](const Call& call) mutable {
                                    task.workspace = call.workspace;
                                    (by_winograd ? gemm::winograd_weight_gradient : gemm::weight_gradient)(
                                        task, call.stream);
                                  },
                              .variant = fmt::format("{} {}x{}, K in {}", name_of(tiling.warp.loop),
                                                     layout.tile_filters, layout.tile_columns, tiling.splits),
                              .workspace_bytes = workspace_bytes,
                              .block = block});
      }
      return candidates;
    });
  };
  return {name, "cnnbench", match, [by_winograd](const Convolution& shape) {
            return suits_implicit_wgrad(shape) && (!by_winograd || suits_winograd(shape));
          }};
}

}  // namespace

compile::KernelType implicit_wgrad(const NativeTarget& target) {
  return gradient_type("implicit_wgrad", target, false);
}
compile::KernelType winograd_wgrad(const NativeTarget& target) {
  return gradient_type("winograd_wgrad", target, true);
}

}  // namespace cnnbench::providers::native
