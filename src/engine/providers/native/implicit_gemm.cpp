// The general convolution: any window and groups, forward or transposed, on views, with any prologue and
// epilogue.
#include "kernels/implicit_gemm/implicit_gemm.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "engine/providers/native/implicit_gemm_region.h"
#include "kernels/implicit_gemm/winograd.h"

namespace cnnbench::providers::native {
namespace {

gemm::Axis forward_axis(const WindowAxis& window, int extent) {
  const int positions = window.positions(extent);
  return {extent,          positions, window.size, window.stride, window.pad_before,
          window.dilation, 1,         0,           positions,     window.size};
}

// Pixel i of the input gets a share through the taps t for which i + pad - t is a multiple of the stride.
gemm::Axis backward_axis(const WindowAxis& window, int extent) {
  const int size = parts_of(window.size, window.stride);
  const int first = window.pad_before / window.stride;
  const int last = (extent - 1 + window.pad_before) / window.stride;
  return {.extent = window.positions(extent),
          .positions = last - first + 1,
          .size = size,
          .stride = 1,
          .pad = (size - 1) * window.dilation - first,
          .dilation = window.dilation,
          .phases = window.stride,
          .crop = window.pad_before - first * window.stride,
          .result_extent = extent,
          .weight_taps = window.size};
}

bool suits_implicit_gemm(const Convolution& shape) {
  return has_few_enough_pixels(shape) &&
         (shape.pass == Pass::forward ||
          (shape.pass == Pass::data_gradient && compile::splits_into_phases(shape.window)));
}

std::string describe(const gemm::Problem& problem, const gemm::Tiling& tiling) {
  const gemm::WeightLayout layout(problem, tiling);
  std::string text = fmt::format(
      "{} {}x{}",
      problem.is_int8() && tiling.warp.loop == gemm::MainLoop::fma ? "dp4a" : name_of(tiling.warp.loop),
      tiling.pixels(), layout.tile_filters);
  if (problem.is_int8()) text += ", int8";
  if (problem.chained_filters > 0) text += fmt::format(", then {}", problem.chained_filters);
  if (tiling.splits > 1) text += fmt::format(", K in {}", tiling.splits);
  return text;
}

struct Method {
  void (*pack)(const gemm::Task&, const void* weights, cudaStream_t);
  std::function<int(const gemm::Task&, cudaStream_t)> convolve;
  std::int64_t workspace_bytes;  // beside that of split K
};

// `request` is that of the products, which for Winograd's method are another problem than the region's.
compile::Candidate candidate_of(const Convolving& region, const Method& method, const TilingRequest& request,
                                const gemm::Tiling& tiling, int images) {
  const gemm::Problem& problem = request.problem;
  const gemm::WeightLayout layout(problem, tiling);
  kernels::BlockShape block = request.block_of(tiling);
  gemm::Task task = region.task;
  task.tiling = tiling;
  task.shared_bytes = block.shared_bytes =
      padded_shared_bytes(block.shared_bytes, request.target.card, request.target.shared_limit);
  task.problem.images = images;
  const std::int64_t sums = std::int64_t{request.tiles_of(tiling)} * tiling.pixels() *
                            layout.all_column_tiles(problem) * layout.tile_filters;
  const bool is_split = tiling.splits > 1;
  const int parts = parts_of(images, std::max(problem.images, 1));
  return {.run =
              [task, method, finish_sums = region.finish_sums](const Call& call) mutable {
                task.packed_weights = call.constants;
                task.workspace = call.workspace;
                task.backwards = call.backwards;
                const int chunks = method.convolve(task, call.stream);
                if (finish_sums) finish_sums(chunks, call.stream);
              },
          .variant = describe(problem, tiling) + (parts > 1 ? fmt::format(", in {} parts", parts) : ""),
          .workspace_bytes = method.workspace_bytes + (is_split ? 4 * sums * tiling.splits : 0),
          .constant_bytes =
              gemm::chained_offset(problem, tiling) + gemm::ChainedLayout(problem, tiling.warp).bytes,
          .prepare =
              [task, method, weights = region.weights, chained = region.chained](const Call& call) mutable {
                task.packed_weights = call.constants;
                method.pack(task, weights, call.stream);
                if (task.problem.chained_filters > 0) gemm::pack_chained_layer(task, chained, call.stream);
              },
          .block = block};
}

// The search for tilings takes milliseconds, and a kernel is matched again for each launch.
using KnownTilings = std::map<std::tuple<Convolution, int, int, Loading, int, bool, bool, int, bool, int>,
                              std::vector<gemm::Tiling>>;

void offer(Match& match, const Convolving& region, const Method& method, const TilingRequest& request,
           KnownTilings& known) {
  match.offer_each([=, &known, images = match.images()] {
    const gemm::Problem& problem = request.problem;
    const auto [tilings, is_new] =
        known.try_emplace({region.shape, problem.images, problem.channels, request.loading,
                           problem.prologue_tensors, problem.has_sums, problem.pools, problem.chained_filters,
                           request.has_slopes, problem.epilogue_operands});
    if (is_new) tilings->second = implicit_gemm_tilings(request);
    std::vector<compile::Candidate> candidates;
    for (const gemm::Tiling& tiling : tilings->second)
      candidates.push_back(candidate_of(region, method, request, tiling, images));
    return candidates;
  });
}

// How many fewer of an image's values are alive at any 3x3 layer of this size than at the network's fullest
// layer. It goes by the network as defined, since kernels of one signature must get the same parts wherever
// they are, and in every layout.
std::int64_t spare_values(const Network& network, const Convolution& shape) {
  std::vector<std::int64_t> ending(network.size());
  std::int64_t alive = 0;
  std::int64_t most = 0;
  std::int64_t most_here = 0;
  for (ValueId value = network_input + 1; value < network.size(); ++value) {
    const Node& node = network[value];
    alive += node.shape.values();
    if (!node.readers.empty()) ending[node.readers.back()] += node.shape.values();
    if (node.multiply_adds > 0) most = std::max(most, alive);
    if (const auto* layer = node.as<ops::Convolution>(); layer != nullptr && layer->window == shape.window) {
      const Shape& input = network[node.inputs.front()].shape;
      if (input.height == shape.height && input.width == shape.width) most_here = std::max(most_here, alive);
    }
    alive -= ending[value];
  }
  return most_here > 0 ? most - most_here : 0;
}

// Winograd's transforms take 2.25 times the memory of a layer's input and output, which in inference would be
// the step's peak. So a large batch goes in equal parts. A part may take half of the spare memory, since
// buffers pack with gaps, or about an H100's L2 cache if that is more. It always repays reading the weights
// again.
int winograd_images_at_once(const Match& match, const Convolution& shape, gemm::Problem products,
                            const NativeTarget& target) {
  constexpr std::int64_t bytes_for_a_multiprocessor = 380'000;
  const compile::NetworkLayout& layout = match.graph().layout;
  const int images = std::exchange(products.images, 1);
  if (!layout.infers()) return images;
  const std::int64_t weight_bytes =
      std::int64_t{4} * products.filters * (products.channels / products.groups);
  const std::int64_t bytes = std::max({bytes_for_a_multiprocessor * target.card.count, 2 * weight_bytes,
                                       4 * spare_values(layout.network(), shape) * images / 2});
  const std::int64_t fitting =
      std::min(bytes, match.limits().workspace_bytes) / gemm::WinogradWorkspace(products, false).rest;
  return parts_of(images, parts_of(images, static_cast<int>(std::max<std::int64_t>(fitting, 1))));
}

}  // namespace

gemm::Problem problem_of(const Convolution& shape) {
  const bool backward = shape.pass == Pass::data_gradient;
  const auto axis = backward ? backward_axis : forward_axis;
  return {shape.element(),
          backward,
          shape.images,
          axis(shape.window.rows, shape.height),
          axis(shape.window.columns, shape.width),
          backward ? shape.filters : shape.channels,
          backward ? shape.channels : shape.filters,
          shape.groups};
}

compile::KernelType implicit_gemm(const NativeTarget& target) {
  const auto match = [target, known = std::make_shared<KnownTilings>()](Match& its_match) {
    const Convolving region(its_match);
    const TilingRequest request{region.task.problem,
                                region.shape.precision,
                                region.loading,
                                target,
                                region.task.epilogue.has(kernels::StepKind::slope),
                                !its_match.graph().layout.infers()};
    offer(its_match, region, {gemm::pack_weights, gemm::convolve, 0}, request, *known);
  };
  return {"implicit_gemm", "cnnbench", match, suits_implicit_gemm};
}

compile::KernelType winograd(const NativeTarget& target) {
  const auto match = [target, known = std::make_shared<KnownTilings>()](Match& its_match) {
    const Convolving region(its_match);
    gemm::Problem products = gemm::winograd_products(region.task.problem);
    products.images = winograd_images_at_once(its_match, region.shape, products, target);
    const auto convolve = [at_once = products.images](const gemm::Task& task, cudaStream_t stream) {
      return gemm::winograd_convolve(task, at_once, stream);
    };
    const Method method{gemm::pack_winograd_weights, convolve, gemm::WinogradWorkspace(products, false).rest};
    its_match.require(region.loading != Loading::from_images &&
                      region.task.last_store.tensor.data == nullptr && suits_winograd(region.shape) &&
                      method.workspace_bytes <= its_match.limits().workspace_bytes);
    offer(its_match, region, method,
          {products, Precision::fp32, Loading::plain, target, /*has_slopes=*/false, /*is_brief=*/true,
           /*keeps_groups_apart=*/true},
          *known);
  };
  return {"winograd", "cnnbench", match,
          [](const Convolution& shape) { return suits_implicit_gemm(shape) && suits_winograd(shape); }};
}

}  // namespace cnnbench::providers::native
