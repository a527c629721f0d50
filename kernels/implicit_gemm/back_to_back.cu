#include "kernels/implicit_gemm/back_to_back.cuh"
#include "kernels/implicit_gemm/packing.cuh"

namespace cnnbench::kernels::implicit_gemm {
namespace {

// A thread packs one weight.
template <class T, class Held>
__global__ void pack_back_to_back_kernel(const CNNBENCH_GRID_CONSTANT BackToBackArguments arguments) {
  constexpr int lanes = layers::lanes<T>;
  constexpr int chunk = BackToBack::chunk_filters;
  const BackToBack& task = arguments.task;
  const BackToBackLayout& layout = arguments.layout;
  const auto index = static_cast<int>(grid_thread());
  if (index >= layout.weight_bytes() / static_cast<int>(sizeof(T))) return;
  const auto pack = [&](const BackToBack::Layer& layer, const BackToBack::Weights& weights, int filter,
                        int channel) {
    const bool exists = filter < layer.filters && channel < weights.channels;
    const int place =
        task.is_data_gradient ? channel * layer.filters + filter : filter * weights.channels + channel;
    static_cast<T*>(task.packed_weights)[index] = layers::packed_weight<T>(
        static_cast<const Held*>(weights.values), place, exists, layer.filter_scales, filter);
  };
  const int first_wide = index / lanes / (layout.piece_bytes / layers::vector_bytes) * chunk;
  int vector = index / lanes % (layout.piece_bytes / layers::vector_bytes);
  if (vector < chunk * layout.k_vectors) {
    const int source = vector / chunk < layout.source_vectors[0] ? 0 : 1;
    return pack(task.layers[0], task.sources[source].weights,
                first_wide + filter_of_column(vector % chunk, chunk / 8, lanes),
                (vector / chunk - source * layout.source_vectors[0]) * lanes + index % lanes);
  }
  vector -= chunk * layout.k_vectors;
  const int products = task.tiling.warp.products;
  pack(task.layers[1], task.narrowing, filter_of_column(vector % (8 * products), products, lanes),
       first_wide + chained_channel(vector / (8 * products), index % lanes, chunk / 8, lanes));
}

StridedTensor first_operand(const BackToBack& task) {
  if (const void* input = task.training.norm_gradient.input)
    return {const_cast<void*>(input), 0, 0, task.layers[1].filters};
  const FusedSteps& steps = task.epilogue;
  const auto* found = std::find_if(steps.begin(), steps.end(),
                                   [](const ElementwiseStep& step) { return step.kind == StepKind::binary; });
  return found != steps.end() ? found->operand : StridedTensor{};
}

}  // namespace

BackToBackArguments::BackToBackArguments(const BackToBack& its_task)
    : task(its_task),
      layout(task),
      grid(task.height, task.width, task.layers[1].filters / 8, task.layers[1].used_filters),
      pixels(task.images * task.height * task.width),
      blocks(std::min(task.tiling.blocks, layout.tiles)),
      operand(first_operand(task)) {}

void pack_back_to_back(const BackToBack& task, cudaStream_t stream) {
  const BackToBackArguments arguments(task);
  // bf16 values are moved in the same way as fp16's.
  launch(task.is_int8() ? pack_back_to_back_kernel<std::int8_t, float>
                        : pack_back_to_back_kernel<__half, __half>,
         divide_up(arguments.layout.weight_bytes() / layers::element_bytes(task.element), most_threads),
         most_threads, 0, stream, arguments);
}

int back_to_back(const BackToBack& task, cudaStream_t stream) {
  const BackToBackArguments arguments(task);
  const bool uses_wgmma = task.tiling.warp.loop == MainLoop::wgmma;
  (uses_wgmma ? launch_wgmma_back_to_back : launch_back_to_back<mma_narrowing_tiles>)(arguments, stream);
  return arguments.blocks;
}

}  // namespace cnnbench::kernels::implicit_gemm
