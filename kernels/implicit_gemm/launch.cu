#include <array>

#include "kernels/implicit_gemm/block_part.cuh"

namespace cnnbench::kernels::implicit_gemm {
Common::Common(const Task& its_task, const WeightLayout& layout, int its_tiles_across)
    : is_pointwise(its_task.problem.is_pointwise()),
      positions(its_task.problem.positions()),
      slice_filters(layout.slice_filters),
      tile_filters(layout.tile_filters),
      counters(reinterpret_cast<unsigned*>(static_cast<char*>(its_task.packed_weights) +
                                           layout.packed_weight_bytes(its_task.problem))),
      row_positions(its_task.problem.rows.positions),
      column_positions(its_task.problem.columns.positions),
      input(input_grid(its_task)),
      result(result_grid(its_task)),
      last_layer(last_layer_grid(its_task)),
      last_store(last_store_grid(its_task)),
      chained(its_task.problem, its_task.tiling.warp),
      chained_weights(static_cast<char*>(its_task.packed_weights) +
                      chained_offset(its_task.problem, its_task.tiling)),
      column_tiles(layout.column_tiles),
      phases(its_task.problem.phases()),
      column_phases(its_task.problem.columns.phases),
      row_warps(its_task.tiling.row_warps),
      tiles_across(its_tiles_across),
      task(its_task),
      prologue(as_simple(task).value_or(SimplePrologue{})),
      has_light_prologue(implicit_gemm::has_light_prologue(task)),
      staging(layout.epilogue_bytes),
      trains(!task.epilogue.are_in(Repertoire::common) || !task.prologue.are_in(Repertoire::common)) {
  const bool is_chained = task.problem.chained_filters > 0;
  for (int index = is_chained ? task.epilogue.count : 0; index < task.epilogue.count + task.chained.steps;
       ++index) {
    ElementwiseStep& step = task.epilogue.at[index];
    if (step.kind == StepKind::mask) mask = step.mask;
    if (!step.reads_each_pixel()) continue;
    const auto is_it = [&](const StridedTensor& known) {
      return known.data == step.operand.data && known.pixel_stride == step.operand.pixel_stride &&
             known.image_stride == step.operand.image_stride;
    };
    const auto place = static_cast<int>(std::find_if(operands, operands + operand_count, is_it) - operands);
    if (place == operand_count && place < 2) operands[operand_count++] = step.operand;
    if (place < task.tiling.staged_operands) step.stage = place + 1;
  }
  staged_count = std::min(operand_count, task.tiling.staged_operands);
}

TmaArguments::TmaArguments(const Task& its_task, const TmaLayout& its_layout)
    : Common(its_task, its_layout, its_layout.tiles_across),
      layout(its_layout),
      awaits_operands(operand_count > 0 && (staged_count < operand_count || mask != nullptr)),
      stage_bytes(task.problem.copied_tensors() * layout.planes() * layout.box_bytes +
                  (task.tiling.keeps_weights ? 0 : layout.weight_stage_bytes)),
      // More would hold up the first patch, where that kernel has ended already.
      early_stages(parts_of(64 * 1024, layout.weight_stage_bytes)),
      planes(layout.planes()),
      box_pixels(layout.box_bytes / layout.pixel_bytes),
      pixels_at_once(32 * task.tiling.prologue_warps / task.tiling.stage_vectors),
      stage_vectors(task.tiling.stage_vectors),
      team_warps(task.tiling.row_warps * task.tiling.column_warps),
      pipeline(task.tiling.pipeline),
      tiles_down(layout.tiles_down),
      patch_width(layout.columns.extent),
      patch_height(layout.rows.extent),
      corners{},
      offsets{} {
  trains |= task.prologue.count > 0 && !has_light_prologue;
  const Axis& rows = task.problem.rows;
  const Axis& columns = task.problem.columns;
  const int vectors = task.tiling.stage_vectors;
  for (int plane = 0; plane < layout.planes(); ++plane) {
    const int place = plane / layout.chunks;
    corners[plane] = {plane % layout.chunks * chunk_vectors * task.problem.lanes(),
                      place % layout.columns.planes - columns.pad, place / layout.columns.planes - rows.pad};
  }
  for (int k = 0; k < layout.k_vectors; k += 2) {
    const int y = k / vectors / columns.size * rows.dilation;
    const int x = k / vectors % columns.size * columns.dilation;
    const int plane =
        y % rows.stride * layout.columns.planes + x % columns.stride + k % vectors / chunk_vectors;
    const int pixel = y / rows.stride * layout.columns.extent + x / columns.stride;
    offsets[k / 2] =
        plane * layout.plane_bytes / layers::vector_bytes + pixel * vectors + k % vectors % chunk_vectors;
  }
}

Arguments::Arguments(const Task& its_task, const Layout& its_layout)
    : Common(its_task, its_layout, its_layout.tiles_across),
      layout(its_layout),
      pixels_at_once(task.tiling.threads() / task.tiling.stage_vectors),
      patch_pixels(layout.patch_height * layout.patch_width),
      row_pitch(layout.phase_width * layout.column_stride),
      stage_vectors(task.tiling.stage_vectors),
      channel_stages(layout.channel_stages),
      window_width(task.problem.columns.size),
      tile_width(task.tiling.tile_width),
      patch_width(layout.patch_width),
      column_stride(layout.column_stride),
      image_rows(layout.image_rows),
      cell_values{},
      offsets{} {
  const layers::Layout& cells = task.images.layout;
  for (int i = 0; task.images.pixels != nullptr && i < task.problem.channels; ++i) {
    const int channel = i % cells.channels;
    const int y = i / cells.channels >> cells.cell_bits;
    const int x = i / cells.channels % (1 << cells.cell_bits);
    const bool exists = channel < task.images.channels && y >> cells.cell_bits == 0;
    cell_values[i] = {(channel * cells.height + y) * cells.width + x, exists ? y : 1 << 22, x};
  }
  const Axis& rows = task.problem.rows;
  const Axis& columns = task.problem.columns;
  const int vectors = task.tiling.stage_vectors;
  for (int k = 0; k < vectors * (task.tiling.has_taps_in_stage ? rows.size * columns.size : 1); ++k) {
    const int y = k / vectors / columns.size * rows.dilation;
    const int x = k / vectors % columns.size * columns.dilation;
    const int pixel =
        y * row_pitch + x % layout.column_stride * layout.phase_width + x / layout.column_stride;
    offsets[k / 2] |= static_cast<unsigned>(pixel * layout.pixel_pitch + k % vectors) << k % 2 * 16;
  }
}

std::optional<SimplePrologue> as_simple(const Task& task) {
  SimplePrologue simple{};
  const ElementwiseStep* step = task.prologue.begin();
  const auto is_next = [&](StepKind kind) { return step < task.prologue.end() && step->kind == kind; };
  if (is_next(StepKind::affine)) simple.affine = step++->affine;
  if (is_next(StepKind::binary) && step->op == BinaryOperator::add && step->is_copied)
    simple.of_second = step++->affine;
  if (is_next(StepKind::activation) && is_common(step->function)) {
    simple.function = step->function;
    simple.alpha = step->alpha;
    simple.beta = step->beta;
    simple.mask = step++->mask;
  }
  if (is_next(StepKind::binary) && step->op == BinaryOperator::multiply && !step->is_copied)
    simple.gate = step++->operand;
  if (is_next(StepKind::store)) simple.stored = step++->operand;
  return step == task.prologue.end() ? std::optional(simple) : std::nullopt;
}

bool has_light_prologue(const Task& task) {
  const std::optional<SimplePrologue> simple = as_simple(task);
  return simple && task.prologue.count > 0 && layers::element_bytes(task.problem.element) == 2 &&
         task.problem.is_pointwise() && task.second.data == nullptr && simple->mask == nullptr &&
         simple->stored.data == nullptr &&
         (simple->function == Function::identity || simple->function == Function::relu);
}

int convolve(const Task& task, cudaStream_t stream) {
  // In the order of Element.
  constexpr std::array with_wgmma{launch_wgmma_tf32, launch_wgmma_fp16, launch_wgmma_bf16, launch_wgmma_int8,
                                  launch_wgmma_int8};
  constexpr std::array with_mma{launch_mma_tf32, launch_mma_fp16, launch_mma_bf16, launch_mma_int8,
                                launch_mma_int8};
  const auto element = static_cast<std::size_t>(task.problem.element);
  const auto launch_with = [&](auto launcher, const auto& arguments) {
    launcher(arguments, stream);
    return static_cast<int>(grid_of(task, arguments.layout, arguments.layout.tiles).y) *
           task.problem.phases();
  };
  const MainLoop loop = task.tiling.warp.loop;
  if (loop == MainLoop::wgmma)
    return launch_with(with_wgmma.at(element), TmaArguments(task, {task.problem, task.tiling}));
  return launch_with(
      loop == MainLoop::fma ? (task.problem.is_int8() ? launch_dp4a : launch_fma) : with_mma.at(element),
      Arguments(task, {task.problem, task.tiling}));
}

}  // namespace cnnbench::kernels::implicit_gemm
