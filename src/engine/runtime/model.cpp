#include "engine/runtime/model.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>

#include "compile/passes/folding.h"
#include "kernels/layers/convert.h"
#include "support/parallel.h"

namespace cnnbench::runtime {

using compile::FlatLayout;
using compile::NetworkLayout;
using kernels::layers::LossScale;

namespace {

std::vector<std::uint16_t> narrowed(kernels::Element element, std::span<const float> values) {
  constexpr std::int64_t tasks = 64;
  std::vector<std::uint16_t> bits(values.size());
  parallel_for(tasks, [&](std::int64_t task) {
    for (std::int64_t i = std::ssize(values) * task / tasks; i < std::ssize(values) * (task + 1) / tasks;
         ++i) {
      bits[i] = element == kernels::Element::f16 ? __half_raw(__float2half_rn(values[i])).x
                                                 : __nv_bfloat16_raw(__float2bfloat16_rn(values[i])).x;
    }
  });
  return bits;
}

}  // namespace

std::span<const std::byte> FlatVariables::bytes_at(const compile::VariablePlace& place) const {
  const auto from = [&](const auto& values) { return std::as_bytes(std::span(values).subspan(place.first)); };
  if (place.space == compile::Space::rounded_parameters) return from(rounded_parameters);
  return from(place.space == compile::Space::parameters ? parameters : statistics);
}

std::int64_t Model::bytes(const NetworkLayout& layout) {
  if (layout.infers()) return 0;
  constexpr std::int64_t fp32 = sizeof(float);
  const std::int64_t rounded = layout.element() == kernels::Element::f32 ? 0 : sizeof(std::uint16_t);
  return FlatLayout::of_parameters(layout).size() * (2 * fp32 + rounded) +
         FlatLayout::of_statistics(layout).size() * fp32 + std::int64_t{sizeof(LossScale)};
}

Model::Model(const NetworkLayout& layout, const EngineConfig& config, gpu::MemoryLedger& ledger,
             cudaStream_t stream)
    : layout_(layout),
      element_(layout.element()),
      learning_rate_(static_cast<float>(config.learning_rate)),
      initial_scale_(initial_loss_scale(config)),
      stream_(stream),
      parameter_layout_(FlatLayout::of_parameters(layout)),
      statistic_layout_(FlatLayout::of_statistics(layout)) {
  if (layout.infers()) return;
  parameters_ = {ledger, parameter_layout_.size()};
  gradients_ = {ledger, parameter_layout_.size()};
  statistics_ = {ledger, statistic_layout_.size()};
  if (element_ != kernels::Element::f32) rounded_ = {ledger, parameter_layout_.size()};
  if (element_ == kernels::Element::f16) loss_scale_ = {ledger, 1};
}

FlatVariables Model::load(const ModelState& state) {
  if (layout_.infers()) {
    unfolded_ = state;
    FlatVariables folded{
        .parameters = parameter_layout_.to_device(compile::folded_parameters(layout_.network(), state)),
        .statistics = statistic_layout_.to_device(state.statistics)};
    if (element_ != kernels::Element::f32) folded.rounded_parameters = narrowed(element_, folded.parameters);
    return folded;
  }
  parameters_.upload(parameter_layout_.to_device(state.parameters), stream_);
  statistics_.upload(statistic_layout_.to_device(state.statistics), stream_);
  kernels::layers::narrow(element_, parameters_.data(), rounded_.size(), rounded_.data(), stream_);
  // No kernel writes the gaps between variables, or the gradient of a bias that a norm cancels.
  clear_gradients();
  const LossScale start{.scale = initial_scale_, .ceiling = initial_scale_, .last_scale = initial_scale_};
  loss_scale_.upload(std::span(&start, loss_scale_.size()), stream_);
  return {};
}

void Model::enqueue_update() const {
  kernels::layers::update_parameters({element_, parameters_.size(), gradients_.data(), learning_rate_,
                                      parameters_.data(), rounded_.data(), loss_scale_.data()},
                                     stream_);
}

ModelState Model::state() const {
  if (layout_.infers()) {
    CNNBENCH_CUDA(cudaStreamSynchronize(stream_));
    return unfolded_;
  }
  return {parameter_layout_.from_device(parameters_.download(stream_)),
          statistic_layout_.from_device(statistics_.download(stream_))};
}

std::vector<float> Model::gradients() const {
  if (layout_.infers()) return {};
  std::vector<float> values = parameter_layout_.from_device(gradients_.download(stream_));
  const float unscale = 1 / loss_scale().last_scale;
  for (float& value : values) value *= unscale;
  return values;
}

LossScale Model::loss_scale() const {
  const std::vector<LossScale> held = loss_scale_.download(stream_);
  return held.empty() ? LossScale{.scale = 1, .ceiling = 1, .last_scale = 1} : held.front();
}

void* Model::data(compile::Space space) const {
  switch (space) {
    case compile::Space::parameters:
      return parameters_.data();
    case compile::Space::rounded_parameters:
      return rounded_.data();
    case compile::Space::gradients:
      return gradients_.data();
    case compile::Space::statistics:
      return statistics_.data();
    case compile::Space::arena:
    case compile::Space::outputs:
      break;
  }
  throw std::logic_error("a space that the model does not hold");
}

const float* Model::device_loss_scale() const {
  return loss_scale_.size() == 0 ? nullptr : &loss_scale_.data()->scale;
}

}  // namespace cnnbench::runtime
