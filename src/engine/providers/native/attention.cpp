// Attention with Hopper's own instructions, which is timed against the kernel that both engines have.
#include <fmt/core.h>

#include "engine/providers/native/native.h"
#include "engine/providers/passes/passes.h"

namespace cnnbench::providers::native {

compile::KernelType wgmma_attention(const NativeTarget& target) {
  const auto match = [&target](Match& its_match) {
    const std::optional<layers::Attention> task = passes::take_attention(its_match);
    if (!task || !has_hoppers_instructions(target) || its_match.element() == kernels::Element::f32) return;
    for (const kernels::StridedTensor& tensor : {task->of.query, task->of.key, task->value})
      its_match.require(tensor.padded_channels <= layers::widest_wgmma_head && tensor.pixel_stride > 0 &&
                        tensor.row_stride > 0 && tensor.image_stride > 0);
    its_match.offer_each([task = *task] {
      std::vector<compile::Candidate> candidates;
      for (const layers::AttentionTiling tiling :
           {layers::AttentionTiling{1, false}, {1, true}, {2, false}, {2, true}})
        candidates.push_back(
            {.run = [=](const Call& call) { layers::wgmma_attention(task, tiling, call.stream); },
             .variant = fmt::format("{}x{}", 64 * tiling.teams, tiling.has_short_rounds ? 32 : 64)});
      return candidates;
    });
  };
  return {"wgmma_attention", "cnnbench", match};
}

}  // namespace cnnbench::providers::native
