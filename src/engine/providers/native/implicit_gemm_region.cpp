#include "engine/providers/native/implicit_gemm_region.h"

namespace cnnbench::providers::native {
namespace {

// The first operand that is as large as the input is copied to shared memory with it.
void choose_second(gemm::Task& task, const Shape& shape) {
  for (kernels::ElementwiseStep& step : std::span(task.prologue.at, task.prologue.count)) {
    const kernels::StridedTensor& operand = step.operand;
    if (step.kind != kernels::StepKind::binary || operand.pixel_stride == 0 ||
        operand.image_stride != shape.area() * operand.pixel_stride)
      continue;
    step.is_copied = true;
    task.second = operand;
    return;
  }
}

bool stores_anything(const kernels::FusedSteps& steps) {
  return steps.has(kernels::StepKind::store) ||
         std::any_of(steps.begin(), steps.end(), [](const auto& step) { return step.mask != nullptr; });
}

// Up to the two that can be staged. A norm's sums read the same tensor as the slope of its activation.
int count_operands(const kernels::FusedSteps& epilogue) {
  const auto is_new = [&](const kernels::ElementwiseStep& step) {
    return step.reads_each_pixel() &&
           !(step.kind == kernels::StepKind::sums && epilogue.has(kernels::StepKind::slope));
  };
  return std::min(static_cast<int>(std::ranges::count_if(epilogue, is_new)), 2);
}

// The input may be the data set itself, a tensor that is yet to be padded, or any run of steps on a view.
Loading take_input(Match& match, const op::Convolve& convolve, Convolution& shape, gemm::Task& task) {
  const compile::StepGraph& graph = match.graph();
  if (match.take_producer<op::LoadImages>(convolve.source()) != nullptr) {
    const kernels::Step* step = match.binding().step;
    if (step != nullptr)
      task.images = {step->data.pixels, step->cursor, graph.layout.network().image.channels,
                     graph[convolve.source()].layout()};
    match.require(!has_16_bits(shape) && has_channels(match, convolve.source(), shape.channels) &&
                  shape.channels <=
                      gemm::ImageSource::most_cell_vectors * layers::vector_lanes(shape.element()));
    return Loading::from_images;
  }
  TensorId input = convolve.source();
  if (const auto* padding = match.take_producer<op::StridedCopy>(input)) {
    match.require(padding->only_pads);
    input = padding->input;
    shape.window = graph.layout.filtering(graph.operations[graph[convolve.result()].producer].node).window;
    shape.height = graph.shape(input).height;
    shape.width = graph.shape(input).width;
  }
  const Run before = match.take_run_before(input);
  const TensorType& source = match.type(before.source);
  const int channels = shape.pass == Pass::forward ? shape.channels : shape.filters;
  const bool is_int8 = shape.precision == Precision::int8;
  fill_fused(match, task.prologue, before, channels,
             is_int8 ? kernels::Repertoire::int8 : kernels::Repertoire::prologue);
  if (!is_int8) choose_second(task, source.shape);
  task.input = match.read(before.source);
  task.used_channels = source.shape.channels;
  task.input_pitch = static_cast<int>(source.pixel_stride);
  match.require(source.shape == graph.shape(input) && source.has_pitch());
  if (is_int8 && !source.is_quantized()) {
    match.require(source.padded_channels == channels && !graph[input].cells);
    return Loading::quantizing;
  }
  if (is_int8) {
    // Bytes may have more padding than the weights, and need not be zero there.
    match.require(task.prologue.count == 0 && source.levels() == graph.type(input).levels());
  } else if (source.is_dense()) {
    task.input_pitch = channels;
  } else {
    match.require(source.padded_channels == channels);
  }
  if (task.prologue.count == 0) return Loading::plain;
  return gemm::as_simple(task) ? Loading::with_simple_prologue : Loading::with_any_prologue;
}

// A product takes two vectors of K from one pixel. Where a pixel has only one, and so lies beside the next, a
// window of half as many taps reads overlapping pixels of two. The weights lie in that order already.
void pair_up_pixels(gemm::Task& task) {
  gemm::Problem& problem = task.problem;
  gemm::Axis& columns = problem.columns;
  if (!problem.is_int8() || problem.channels != problem.lanes() || task.input_pitch != problem.channels ||
      problem.groups > 1 || problem.is_data_gradient || columns.size % 2 != 0 || columns.dilation > 1 ||
      columns.pad != 0 || columns.stride > 1 || columns.positions + columns.size - 1 > columns.extent)
    return;
  problem.channels *= 2;
  columns.size = columns.weight_taps = columns.size / 2;
  columns.dilation = 2;
}

// A norm's statistics of the result, or the sums of its backward pass, if the region has either.
FinishSums take_sums(Match& match, TensorId result, gemm::Task& task) {
  const int filters = task.problem.filters;
  const auto add_step = [&](const kernels::ElementwiseStep& step, void* scratch) {
    if (match.require(task.epilogue.count < kernels::FusedSteps::most))
      task.epilogue.at[task.epilogue.count++] = step;
    task.problem.has_sums = true;
    task.partial_sums = scratch;
  };
  if (const layers::BatchStatistics statistics = take_statistics(match, result, filters);
      statistics.scratch != nullptr) {
    match.require(match.stores(result));
    add_step({.kind = kernels::StepKind::sums}, statistics.scratch);
    return [=](int chunks, cudaStream_t stream) { layers::finish_statistics(statistics, chunks, stream); };
  }
  const auto* sums =
      match.take<op::ChannelSums>([&](const op::ChannelSums& any) { return any.gradient == result; });
  if (sums == nullptr || !match.require(has_channels(match, result, filters) && !sums->dinput.exists()))
    return {};
  layers::GradientSum sum = gradient_sum(match, {.source = result}, sums);
  sum.scratch = partial_sums(match, filters);
  kernels::ElementwiseStep step{
      .kind = kernels::StepKind::sums, .sampling = 1, .affine = {.shift = sum.mean}};
  if (sums->input.exists()) step.operand = read_strided(match, sums->input, match.type(result).shape);
  add_step(step, sum.scratch);
  return [=](int chunks, cudaStream_t stream) { layers::finish_gradient_sum(sum, chunks, stream); };
}

// The region's pool or upsampling of the result, if it has one. Returns that operation's output.
std::optional<TensorId> take_resampling(Match& match, TensorId result, gemm::Task& task) {
  gemm::Problem& problem = task.problem;
  const auto reads_result = [&](const auto& any) { return any.input == result; };
  if (const auto* pool = match.take<op::MaxPool>(reads_result)) {
    problem.pools = match.require(pool->window == Window::square(2, 2));
    return pool->output;
  }
  const auto* resample = match.take<op::Resample>(reads_result);
  if (resample == nullptr) return std::nullopt;
  problem.pools = task.last_store.averages = resample->halves;
  if (!problem.pools && match.require(resample->repeats > 0)) task.last_store.repeats = resample->repeats;
  return resample->output;
}

// After the last layer's steps. Returns whether the region has one.
bool take_last_store(Match& match, TensorId result, int filters, kernels::FusedSteps& steps,
                     gemm::Task& task) {
  const gemm::Problem& problem = task.problem;
  kernels::StridedTensor& stored = task.last_store.tensor;
  const auto is_plain = [&](TensorId tensor) { return !match.graph()[tensor].cells; };
  if (const std::optional<TensorId> resampled = take_resampling(match, result, task)) {
    kernels::FusedSteps after{};
    match.require(is_plain(take_fused_epilogue(match, *resampled, filters, after)) && after.count == 1);
    stored = after.at[0].operand;
  } else if (steps.count > 0 && steps.end()[-1].operand.is_outputs) {
    stored = steps.at[--steps.count].operand;
  }
  if (stored.data == nullptr) return false;
  const Shape& shape = match.type(result).shape;
  match.require(is_plain(result) && has_channels(match, result, filters) &&
                shape.height == problem.rows.result_extent && shape.width == problem.columns.result_extent);
  match.require(!problem.pools || (problem.phases() == 1 && shape.height % 2 == 0 && shape.width % 2 == 0));
  return true;
}

// Returns its result. Its steps are left in `steps`.
TensorId take_chained_layer(Match& match, const op::Convolve& layer, kernels::Repertoire kinds,
                            kernels::FusedSteps& steps, Convolving& region) {
  // A larger one would leave a block too little shared memory for its own layer.
  constexpr int most_weight_bytes = 96 * 1024;
  const Convolution& shape = layer.shape;
  gemm::Problem& problem = region.task.problem;
  const compile::StepGraph& graph = match.graph();
  match.require(shape.pass == Pass::forward && shape.is_gemm() && shape.precision == region.shape.precision &&
                has_16_bits(shape) && problem.groups == 1 &&
                shape.weight_values() * layers::element_bytes(problem.element) <= most_weight_bytes);
  match.require(!graph[layer.input].cells && !graph[layer.output].cells &&
                shape.height == problem.rows.result_extent && shape.width == problem.columns.result_extent &&
                match.type(layer.input).shape.area() == shape.height * shape.width &&
                match.type(layer.input).shape.channels <= problem.filters &&
                has_channels(match, layer.output, shape.filters));
  problem.chained_filters = shape.filters;
  region.task.chained = {match.type(layer.output).shape.channels, match.type(layer.input).levels()};
  const TensorId result = take_fused_epilogue(match, layer.output, shape.filters, steps, kinds);
  region.chained = {match.read_to_pack(layer.weights), shape.channels, take_bias(steps),
                    match.read<float>(layer.filter_scales)};
  return result;
}

// What only inference's kernels do after the epilogue: a chained layer, and a last store. Returns whether the
// region has either.
bool take_ending(Match& match, TensorId convolved, TensorId result, Convolving& region) {
  gemm::Task& task = region.task;
  kernels::FusedSteps& epilogue = task.epilogue;
  const kernels::Repertoire kinds =
      task.problem.is_int8() ? kernels::Repertoire::int8 : kernels::Repertoire::common;
  const auto* chained =
      match.take<op::Convolve>([&](const op::Convolve& any) { return any.input == result; });
  kernels::FusedSteps later{};
  int filters = task.problem.filters;
  if (chained != nullptr) {
    result = take_chained_layer(match, *chained, kinds, later, region);
    convolved = chained->output;
    filters = chained->shape.filters;
  }
  const bool stores_last =
      take_last_store(match, result, filters, chained != nullptr ? later : epilogue, task);
  if (match.require(epilogue.count + later.count <= kernels::FusedSteps::most)) {
    std::ranges::copy(later, epilogue.at + epilogue.count);
    task.chained.steps = later.count;
  }
  const auto writes_outputs = [](const kernels::ElementwiseStep& step) { return step.operand.is_outputs; };
  match.require(std::ranges::none_of(epilogue, writes_outputs) &&
                std::ranges::none_of(later, writes_outputs));
  overwrite_residual(match, convolved, result);
  if (chained == nullptr && !stores_last) return false;
  match.require(match.graph().layout.infers() && task.prologue.are_in(kernels::Repertoire::common) &&
                epilogue.are_in(kinds));
  return true;
}

}  // namespace

Convolving::Convolving(Match& match) {
  const compile::StepGraph& graph = match.graph();
  const op::Convolve& convolve = *match.take<op::Convolve>();
  shape = convolve.shape;
  const bool is_int8 = shape.precision == Precision::int8;
  if (is_int8) match.takes_quantized_tensors();
  loading = take_input(match, convolve, shape, task);
  gemm::Problem& problem = task.problem = problem_of(shape);
  problem.element = match.type(convolve.source()).element;
  task.input_scale = match.type(convolve.source()).scale;
  task.filter_scales = match.read<float>(convolve.filter_scales);
  if (loading == Loading::quantizing) {
    problem.prologue_tensors = 2;
  } else {
    problem.prologue_tensors = (task.prologue.count > 0 ? 1 : 0) + (task.second.data != nullptr ? 1 : 0);
    pair_up_pixels(task);
  }
  match.require(!stores_anything(task.prologue) ||
                (problem.rows.covers_its_input() && problem.columns.covers_its_input()));
  const bool sees_channels = has_channels(match, convolve.result(), problem.filters);
  task.used_filters = sees_channels ? match.type(convolve.result()).shape.channels : problem.filters;
  task.last_store.cursor = cursor_for_outputs(match);
  const TensorId result =
      take_fused_epilogue(match, convolve.result(), problem.filters, task.epilogue,
                          is_int8 ? kernels::Repertoire::int8 : kernels::Repertoire::epilogue);
  task.bias = take_bias(task.epilogue);
  finish_sums = take_sums(match, result, task);
  task.has_constant_weights = graph.layout.infers() && !graph[convolve.result()].constant;
  weights = match.read_to_pack(convolve.weights);
  // Most of wgmma's prologues are in training's kernel alone.
  if (take_ending(match, convolve.result(), result, *this) && loading == Loading::with_simple_prologue)
    loading = Loading::with_any_prologue;
  if (!is_int8 && problem.chained_filters == 0) problem.epilogue_operands = count_operands(task.epilogue);
  match.require(fits_32_bits(match) &&
                (problem.chained_filters == 0 || (sees_channels && task.has_constant_weights)));
  match.goes(compile::Direction::either);
}

}  // namespace cnnbench::providers::native
