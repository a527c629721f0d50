// The general convolution: any window and groups, forward or transposed, on views, with any prologue and
// epilogue.
#include "kernels/implicit_gemm/implicit_gemm.h"

#include <fmt/core.h>

#include <map>

#include "engine/providers/native/implicit_gemm_tilings.h"
#include "engine/providers/native/native.h"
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
  fill_fused(match, task.prologue, before, channels, kernels::Repertoire::prologue);
  choose_second(task, source.shape);
  task.input = match.read(before.source);
  task.used_channels = source.shape.channels;
  task.input_pitch = static_cast<int>(source.pixel_stride);
  match.require(source.shape == graph.shape(input) && source.has_pitch());
  if (shape.precision == Precision::int8) {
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

using FinishSums = std::function<void(int chunks, cudaStream_t)>;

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

// Returns whether the region has a last store.
bool take_last_store(Match& match, TensorId result, gemm::Task& task) {
  kernels::FusedSteps& steps = task.epilogue;
  const gemm::Problem& problem = task.problem;
  kernels::StridedTensor& stored = task.last_store.tensor;
  const auto is_plain = [&](TensorId tensor) { return !match.graph()[tensor].cells; };
  if (const std::optional<TensorId> resampled = take_resampling(match, result, task)) {
    kernels::FusedSteps after{};
    match.require(is_plain(take_fused_epilogue(match, *resampled, problem.filters, after)) &&
                  after.count == 1);
    stored = after.at[0].operand;
  } else if (steps.count > 0 && steps.end()[-1].operand.is_outputs) {
    stored = steps.at[--steps.count].operand;
  }
  match.require(std::ranges::none_of(steps, [](const auto& step) { return step.operand.is_outputs; }));
  if (stored.data == nullptr) return false;
  const Shape& shape = match.type(result).shape;
  match.require(is_plain(result) && has_channels(match, result, problem.filters) &&
                shape.height == problem.rows.result_extent && shape.width == problem.columns.result_extent);
  match.require(!problem.pools || (problem.phases() == 1 && shape.height % 2 == 0 && shape.width % 2 == 0));
  // Training's kernel has no such store.
  match.require(task.prologue.are_in(kernels::Repertoire::common) &&
                steps.are_in(problem.is_int8() ? kernels::Repertoire::int8 : kernels::Repertoire::common));
  return true;
}

// A residual that nothing else in the region reads is loaded by the thread that then stores over it.
void overwrite_residual(Match& match, TensorId convolved, TensorId result) {
  const compile::StepGraph& graph = match.graph();
  const auto is_here = [&](int operation) {
    return std::ranges::any_of(graph.operations[operation].operands.outputs,
                               [&](TensorId any) { return match.makes(any); });
  };
  for (const Link& link :
       run_after(graph, convolved, [&](const Link& any) { return is_here(any.operation); }).links) {
    if (link.other != no_tensor && link.step->does == op::Step::Kind::binary && match.stores(result) &&
        std::ranges::count_if(graph[link.other].readers, is_here) == 1)
      return match.may_overwrite(result, link.other);
  }
}

std::string describe(const gemm::Problem& problem, const gemm::Tiling& tiling) {
  const gemm::WeightLayout layout(problem, tiling);
  std::string text = fmt::format(
      "{} {}x{}",
      problem.is_int8() && tiling.warp.loop == gemm::MainLoop::fma ? "dp4a" : name_of(tiling.warp.loop),
      tiling.pixels(), layout.tile_filters);
  if (problem.is_int8()) text += ", int8";
  if (tiling.splits > 1) text += fmt::format(", K in {}", tiling.splits);
  return text;
}

// A region, as either way to convolve takes it.
struct Convolving {
  Convolution shape;
  gemm::Task task{};
  Loading loading = Loading::plain;
  const void* weights = nullptr;
  FinishSums finish_sums;

  explicit Convolving(Match& match) {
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
    problem.prologue_tensors = (task.prologue.count > 0 ? 1 : 0) + (task.second.data != nullptr ? 1 : 0);
    pair_up_pixels(task);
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
    // Most of wgmma's prologues are in training's kernel alone.
    if (take_last_store(match, result, task) && loading == Loading::with_simple_prologue)
      loading = Loading::with_any_prologue;
    task.has_constant_weights = graph.layout.infers() && !graph[convolve.result()].constant;
    weights = match.read_to_pack(convolve.weights);
    overwrite_residual(match, convolve.result(), result);
    match.require(fits_32_bits(match));
    match.goes(compile::Direction::either);
  }
};

struct Method {
  void (*pack)(const gemm::Task&, const void* weights, cudaStream_t);
  int (*convolve)(const gemm::Task&, cudaStream_t);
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
  return {.run =
              [task, method, finish_sums = region.finish_sums](const Call& call) mutable {
                task.packed_weights = call.constants;
                task.workspace = call.workspace;
                task.backwards = call.backwards;
                const int chunks = method.convolve(task, call.stream);
                if (finish_sums) finish_sums(chunks, call.stream);
              },
          .variant = describe(problem, tiling),
          .workspace_bytes = method.workspace_bytes + (is_split ? 4 * sums * tiling.splits : 0),
          .constant_bytes = layout.packed_weight_bytes(problem) + (is_split ? 4 * gemm::most_split_tiles : 0),
          .prepare =
              [task, method, weights = region.weights](const Call& call) mutable {
                task.packed_weights = call.constants;
                method.pack(task, weights, call.stream);
              },
          .block = block};
}

// The search for tilings takes milliseconds, and a kernel is matched again for each launch.
using KnownTilings =
    std::map<std::tuple<Convolution, int, Loading, int, bool, bool, bool>, std::vector<gemm::Tiling>>;

void offer(Match& match, const Convolving& region, const Method& method, const TilingRequest& request,
           KnownTilings& known) {
  match.offer_each([=, &known, images = match.images()] {
    const auto [tilings, is_new] = known.try_emplace(
        {region.shape, request.problem.channels, request.loading, request.problem.prologue_tensors,
         request.problem.has_sums, request.problem.pools, request.has_slopes});
    if (is_new) tilings->second = implicit_gemm_tilings(request);
    std::vector<compile::Candidate> candidates;
    for (const gemm::Tiling& tiling : tilings->second)
      candidates.push_back(candidate_of(region, method, request, tiling, images));
    return candidates;
  });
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
    const gemm::Problem products = gemm::winograd_products(region.task.problem);
    const Method method{gemm::pack_winograd_weights, gemm::winograd_convolve,
                        gemm::WinogradWorkspace(products, false).rest};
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
