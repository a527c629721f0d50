#include "engine/providers/steps.h"

namespace cnnbench::providers {
namespace {

using kernels::ElementwiseStep;
using kernels::StepKind;
using Does = op::Step::Kind;

kernels::StridedTensor strided(const void* data, const TensorType& type, bool in_vectors,
                               bool is_outputs = false) {
  return {const_cast<void*>(data),
          type.image_stride,
          static_cast<int>(type.row_stride),
          static_cast<int>(type.pixel_stride),
          static_cast<int>(type.channel_stride),
          in_vectors,
          is_outputs,
          type.padded_channels,
          type.levels()};
}

bool is_plain(const Link& link, op::BinaryOperator does) {
  return link.step->does == Does::binary && link.step->op == does && link.step->factor == 1 &&
         link.step->sampling == 1;
}

bool has_a_value_for_each_channel(const Match& match, const Link& link) {
  return match.type(link.other).shape == Shape{match.type(link.from).shape.channels, 1, 1};
}

// The region may work out an operand's affine map as it loads it.
std::pair<TensorId, op::Affine> affine_operand(Match& match, TensorId operand) {
  const auto* before = match.take_producer<op::Step>(operand);
  if (before == nullptr || !match.require(before->does == Does::affine)) return {operand, {}};
  return {before->input, before->affine};
}

ElementwiseStep without_operand(Match& match, const Link& link) {
  const op::Step& step = *link.step;
  ElementwiseStep made{.swapped = link.from != step.input,
                       .function = step.function,
                       .op = step.op,
                       .alpha = step.alpha,
                       .beta = step.beta,
                       .factor = step.factor,
                       .sampling = step.sampling,
                       .affine = read_affine(match, step.affine)};
  constexpr std::array kinds{StepKind::store, StepKind::affine, StepKind::activation, StepKind::binary,
                             StepKind::mask,  StepKind::slope,  StepKind::binary};
  made.kind = kinds.at(static_cast<std::size_t>(step.does));
  made.mask = step.does == Does::mask ? const_cast<std::uint8_t*>(match.read<std::uint8_t>(step.mask))
                                      : match.write_if_stored<std::uint8_t>(step.mask);
  return made;
}

// Returns the affine map of the gradient, and leaves in `sum` the addition of the input's share.
ElementwiseStep split_norm_gradient(const Match& match, const Link& link, ElementwiseStep& sum) {
  const float* arrays = sum.affine.scale;
  const std::ptrdiff_t channels = match.type(link.step->affine.scale).shape.channels / layers::dinput_arrays;
  sum.affine = {arrays + channels};
  return {.kind = StepKind::affine, .affine = {arrays, arrays + 2 * channels}};
}

void add_operand(Match& match, const Link& link, ElementwiseStep& made) {
  TensorId operand = link.other;
  const Shape& shape = match.type(link.step->output).shape;
  if (link.step->does != Does::norm_gradient && match.type(operand).shape.channels == shape.channels) {
    const auto [source, affine] = affine_operand(match, operand);
    operand = source;
    made.affine = read_affine(match, affine);
  }
  made.operand = read_strided(match, operand, made.sampling > 1 ? match.type(operand).shape : shape);
}

// A store to a quantised tensor rounds and clamps. So if nothing follows but such stores, the step that
// quantises is left out, and before unsigned bytes a ReLU is too.
bool is_done_by_the_store(const Match& match, std::span<const Link> links) {
  const auto applies = [](const Link& link, Function function) {
    return link.step->does == Does::activation && link.step->function == function;
  };
  if (applies(links.front(), Function::relu)) {
    return links.size() > 1 && !match.stores(links.front().step->output) &&
           applies(links[1], Function::quantize) &&
           match.type(links[1].step->output).element == kernels::Element::u8 &&
           is_done_by_the_store(match, links.subspan(1));
  }
  return applies(links.front(), Function::quantize) && std::ranges::all_of(links, [&](const Link& link) {
           return match.type(link.step->output).is_quantized() &&
                  (&link == &links.front() || link.step->does == Does::copy);
         });
}

}  // namespace

kernels::StridedTensor read_strided(Match& match, TensorId tensor, const Shape& shape) {
  TensorType type = match.type(tensor);
  if (type.shape.channels < shape.channels) type.channel_stride = 0;
  if (type.shape.height < shape.height) type.row_stride = 0;
  if (type.shape.width < shape.width) type.pixel_stride = 0;
  return strided(match.read(tensor), type, type.is_aligned());
}

kernels::StridedTensor write_strided(Match& match, TensorId tensor) {
  return strided(match.write(tensor), match.type(tensor), match.type(tensor).is_in_vectors(),
                 match.graph().is_in_outputs(tensor));
}

const kernels::StepCursor* cursor_for_outputs(Match& match) {
  match.writes_outputs();
  return match.binding().step != nullptr ? match.binding().step->cursor : nullptr;
}

std::vector<ElementwiseStep> step_list(Match& match, const Run& run) {
  std::vector<ElementwiseStep> steps;
  TensorId kept = no_tensor;
  for (auto link = run.links.begin(); link != run.links.end(); ++link) {
    // A later step may need this value again. Only one is kept at a time.
    const auto needs = [&](TensorId tensor) {
      return std::any_of(link, run.links.end(), [&](const Link& later) { return later.other == tensor; });
    };
    if (match.makes(link->from) && needs(link->from)) {
      match.require(kept == no_tensor || !needs(kept));
      kept = link->from;
      steps.push_back({.kind = StepKind::keep});
    }
    if (link->step->does != Does::copy && !is_done_by_the_store(match, {link, run.links.end()})) {
      ElementwiseStep made = without_operand(match, *link);
      if (link->step->does == Does::norm_gradient) steps.push_back(split_norm_gradient(match, *link, made));
      if (link->other != no_tensor && link->other != kept) add_operand(match, *link, made);
      steps.push_back(made);
    }
    if (match.stores(link->step->output))
      steps.push_back({.kind = StepKind::store, .operand = write_strided(match, link->step->output)});
  }
  return steps;
}

Pattern::Pattern(Match& match, const Run& run) : match_(match), links_(run.links) {
  match.require(match.type(run.source).shape == match.type(run.result()).shape);
  std::erase_if(links_, [](const Link& link) { return link.step->does == Does::copy; });
}

const Link* Pattern::step(Does kind) {
  return step_if([&](const Link& link) { return link.step->does == kind; });
}

op::Affine Pattern::affine() {
  const Link* link = step(Does::affine);
  return link != nullptr ? link->step->affine : op::Affine{};
}

const float* Pattern::bias() {
  const op::Affine map = affine();
  match_.require(!map.scale.exists());
  return match_.read<float>(map.shift);
}

TensorId Pattern::residual() {
  const Link* link = step_if([&](const Link& next) {
    return is_plain(next, op::BinaryOperator::add) &&
           match_.type(next.other).shape == match_.type(next.from).shape;
  });
  return link != nullptr ? link->other : no_tensor;
}

TensorId Pattern::gate() {
  const Link* link = step_if([&](const Link& next) {
    return is_plain(next, op::BinaryOperator::multiply) && has_a_value_for_each_channel(match_, next);
  });
  return link != nullptr ? link->other : no_tensor;
}

const op::Step* Pattern::activation() {
  const Link* link = step(Does::activation);
  return link != nullptr && match_.require(kernels::is_common(link->step->function)) ? link->step : nullptr;
}

Function Pattern::clamp() {
  const op::Step* found = activation();
  return found != nullptr && match_.require(has_mask(found->function)) ? found->function : Function::identity;
}

TensorId pitched_source(Match& match, TensorId input) {
  const Run run = match.take_run_before(input);
  const Pattern only_copies(match, run);
  match.require(match.type(run.source).has_pitch());
  return run.source;
}

TensorId pitched_result(Match& match, TensorId output) {
  const Run run = match.take_run_after(output);
  const Pattern only_copies(match, run);
  match.require(match.type(run.result()).has_pitch());
  return run.result();
}

layers::Destination take_destination(Match& match, TensorId output) {
  const Run after = match.take_run_after(output);
  const TensorType& result = match.type(after.result());
  if (!after.links.empty()) {
    match.require(after.links.size() == 1 && after.links.front().step->function == Function::quantize &&
                  result.is_quantized() && result.is_dense());
    match.takes_quantized_tensors();
  }
  return {match.write(after.result()), result.padded_channels, result.levels()};
}

layers::Matrix batch_matrix(const Match& match, TensorId tensor) {
  const TensorType type = TensorType::dense(match.element(), match.type(tensor).shape);
  return {type.element, static_cast<int>(match.images() * type.shape.area()), type.padded_channels};
}

layers::Matrix largest_matrix(const Match& match, TensorId tensor) {
  // Sizing may ask about batches that no card holds.
  constexpr std::int64_t most_rows = 1 << 30;
  layers::Matrix matrix = batch_matrix(match, tensor);
  matrix.rows = static_cast<int>(std::min(match.graph().images * match.type(tensor).shape.area(), most_rows));
  return matrix;
}

layers::Affine read_affine(Match& match, const op::Affine& affine) {
  return {match.read<float>(affine.scale), match.read<float>(affine.shift), affine.shift_first};
}

namespace {

layers::Pointwise pointwise_of(Match& match, const op::Affine& affine, const op::Step* function,
                               TensorId over) {
  layers::Pointwise pointwise{read_affine(match, affine), Function::identity,
                              match.type(over).shape.channels};
  if (function == nullptr || function->does == Does::mask) return pointwise;
  return {pointwise.affine, function->function, pointwise.used_channels, function->alpha, function->beta};
}

}  // namespace

layers::Pointwise read_pointwise(Match& match, const Run& run) {
  Pattern pattern(match, run);
  const op::Affine affine = pattern.affine();
  return pointwise_of(match, affine, pattern.activation(), run.source);
}

layers::Activation activation_of(Match& match, const Run& run) {
  Pattern pattern(match, run);
  const op::Affine affine = pattern.affine();
  const auto [residual, residual_affine] = affine_operand(match, pattern.residual());
  const op::Step* function = pattern.activation();
  const TensorId gate = pattern.gate();
  const TensorType& output = match.type(run.result());
  const layers::Activation task{
      .matrix = batch_matrix(match, run.source),
      .pointwise = pointwise_of(match, affine, function, run.source),
      .residual = match.read_dense(residual),
      .residual_affine = read_affine(match, residual_affine),
      .gate = match.read_dense(gate),
      .area = static_cast<int>(output.shape.area()),
      .output = match.write_if_stored(run.result()),
      .output_pitch = static_cast<int>(output.pixel_stride),
      .mask = function != nullptr ? match.write_if_stored<std::uint8_t>(function->mask) : nullptr};
  match.require(output.has_pitch() && (task.mask == nullptr || task.gate == nullptr));
  match.require(task.residual == nullptr ||
                (task.gate == nullptr && layers::is_clamp(task.pointwise.function)));
  match.require(!residual_affine.exists() || residual_affine.shift.exists());
  return task;
}

layers::RowNorm row_norm_of(Match& match, const op::LayerNorm& norm) {
  return {match.type(norm.input).shape.channels,
          match.read<float>(norm.input_bias),
          match.read<float>(norm.weight),
          match.read<float>(norm.bias),
          norm.epsilon,
          norm.centres};
}

layers::LayerNormGradient layer_norm_gradient_of(Match& match, const op::LayerNormGradient& back) {
  const op::LayerNorm& norm = back.forward;
  return {.matrix = batch_matrix(match, norm.input),
          .norm = row_norm_of(match, norm),
          .input = match.read(norm.input),
          .moments = match.read<float>(norm.moments),
          .dinput = match.write(back.dinput),
          .dweight = match.write<float>(back.dweight),
          .dbias = match.write<float>(back.dbias),
          .dinput_bias = match.write<float>(back.dinput_bias),
          .scratch = match.scratch(layers::layer_norm_scratch_bytes(largest_matrix(match, norm.input)))};
}

layers::BatchStatistics statistics_of(Match& match, const op::Statistics& statistics) {
  return {.matrix = batch_matrix(match, statistics.input),
          .input_bias = match.read<float>(statistics.input_bias),
          .weight = match.read<float>(statistics.weight),
          .bias = match.read<float>(statistics.bias),
          .epsilon = static_cast<float>(statistics.norm.epsilon),
          .momentum = static_cast<float>(statistics.norm.momentum),
          .running_mean = match.update(statistics.running_mean),
          .running_variance = match.update(statistics.running_variance),
          .mean = match.write<float>(statistics.mean),
          .rstd = match.write<float>(statistics.rstd),
          .scale = match.write<float>(statistics.affine.scale),
          .shift = match.write<float>(statistics.affine.shift)};
}

GradientSteps gradient_steps(Match& match, Pattern& pattern, TensorId source) {
  GradientSteps steps{.source = source, .gate = pattern.gate()};
  const Shape& shape = match.type(source).shape;
  const Link* sum = pattern.step_if([](const Link& link) {
    return link.step->does == Does::binary && link.step->op == op::BinaryOperator::add;
  });
  if (steps.gate != no_tensor) {
    // Squeeze-and-excite: the value was pooled as well as gated.
    if (match.require(sum != nullptr && has_a_value_for_each_channel(match, *sum) &&
                      sum->step->factor == 1 / static_cast<float>(shape.area()))) {
      steps.dpooled = sum->other;
    }
  } else if (sum != nullptr) {
    steps.second = sum->other;
    steps.sampling = sum->step->sampling;
    match.require(sum->step->factor == 1 && (steps.sampling > 1 || match.type(steps.second).shape == shape));
  }
  if (const Link* mask = pattern.step(Does::mask)) {
    steps.slope = mask->step;
    match.require(steps.gate == no_tensor);
  } else if (const Link* slope = pattern.step(Does::slope)) {
    steps.slope = slope->step;
    std::tie(steps.input, steps.affine) = affine_operand(match, slope->other);
    match.require(kernels::is_common(slope->step->function) && match.type(steps.input).shape == shape);
  }
  return steps;
}

layers::FunctionGradient function_gradient(Match& match, const GradientSteps& steps) {
  const TensorType& source = match.type(steps.source);
  match.require(source.has_pitch());
  return {.doutput_pitch = static_cast<int>(source.pixel_stride),
          .gate = match.read_dense(steps.gate),
          .dpooled = match.read_dense(steps.dpooled),
          .area = static_cast<int>(source.shape.area()),
          .mask = steps.slope != nullptr ? match.read<std::uint8_t>(steps.slope->mask) : nullptr,
          .pointwise = pointwise_of(match, steps.affine, steps.slope, steps.source)};
}

layers::GradientSum gradient_sum(Match& match, const GradientSteps& steps, const op::ChannelSums* sums) {
  const Shape& shape = match.type(steps.source).shape;
  layers::GradientSum task{.matrix = batch_matrix(match, steps.source),
                           .from = function_gradient(match, steps),
                           .second = match.read_dense(steps.second),
                           .second_sampling = {steps.sampling, shape.height, shape.width},
                           .input = match.read_dense(steps.input)};
  if (sums == nullptr) return task;
  // The kernels have one input and one affine map, for the slope and for the sums.
  if (steps.input != no_tensor)
    match.require(steps.affine == sums->affine && (!sums->input.exists() || sums->input == steps.input));
  if (sums->input.exists()) task.input = match.read_dense(sums->input);
  task.from.pointwise.affine = read_affine(match, sums->affine);
  task.dbias = match.write<float>(sums->dbias);
  task.dweight = match.write<float>(sums->dweight);
  task.dinput = match.write(sums->dinput);
  task.mean = match.read<float>(sums->mean);
  task.rstd = match.read<float>(sums->rstd);
  task.norm_rows = match.images() * sums->norm_area;
  task.dinput_coefficients = match.write<float>(sums->coefficients);
  return task;
}

}  // namespace cnnbench::providers
