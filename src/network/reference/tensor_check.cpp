#include "network/reference/tensor_check.h"

#include <cmath>
#include <utility>

#include "network/graph/quantization.h"
#include "network/reference/level_meter.h"
#include "network/reference/rules/activation.h"
#include "network/reference/rules/max_pool.h"
#include "network/reference/tolerance.h"

namespace cnnbench::check {

TensorCheck::TensorCheck(CheckedStep& step, Tensor tensor)
    : step_(step), tensor_(tensor), shape_(shape_of(step.network, tensor)), patches_{Patch::whole(shape_)} {
  Rehearsal rehearsal;
  if (is_of_whole_batch(step.network, tensor)) {
    const Shape& summed = step.network[tensor.value].shape;
    channels_ = step.sampling.whole_batch_channels(summed);
    terms_ = step.batch * summed.area();
    ErrorMeter unused({1});
    add_batch_signals(Recomputation(step, &rehearsal), unused);
    return;
  }
  const std::vector<int> order = step.sampling.channel_order(shape_.channels);
  std::span<const int> least = std::span(order).first(std::min<std::size_t>(3, order.size()));
  // Even rehearsing a very large plane takes too long.
  constexpr std::int64_t largest_plane = 1 << 19;
  if (shape_.area() > largest_plane) patches_ = step.sampling.patches(shape_, largest_plane / 8);
  const Rehearsal trial = cost_of(least);
  if (trial.sums_over_batch && !trial.convolves) {
    // A batch norm needs its channel of every image anyway, so every image is compared.
    cut_ = Cut::whole_batch;
    channels_ =
        step.sampling.whole_batch_channels({shape_.channels, 1, static_cast<int>(trial.largest_area)});
    Recomputation whole(step, &rehearsal, cut_);
    for (const int channel : channels_) rehearse(whole, channel);
  } else {
    const double share = trial.convolves ? 1 : 1.0 / 8;
    const double most = step.sampling.most_multiply_adds();
    // What is still too dear needs whole planes, as a group norm does. One channel of that must do.
    if (shrink_patches(trial.work, share * most, least) > most / 2) least = least.first(1);
    Recomputation few(step, &rehearsal, cut_);
    while (channels_.size() < order.size() &&
           (channels_.size() < least.size() ||
            (rehearsal.work < share * step.sampling.multiply_adds() && rehearsal.reading < most / 2))) {
      channels_.push_back(order[channels_.size()]);
      rehearse(few, channels_.back());
    }
  }
  largest_area_ = rehearsal.largest_area;
  for (const auto& [convolution, terms] : rehearsal.terms) terms_ += terms;
}

Rehearsal TensorCheck::cost_of(std::span<const int> channels) const {
  Rehearsal trial{.asks = false};
  Recomputation few(step_, &trial, Cut::few_images);
  for (const int channel : channels) rehearse(few, channel);
  trial.work += trial.reading;
  return trial;
}

// Some of the cost may not fall with the patches, such as a group norm's sums. Then they stay as they are.
double TensorCheck::shrink_patches(double cost, double budget, std::span<const int> channels) {
  constexpr std::int64_t least_area = 4;
  for (std::int64_t area = patches_.front().area() / (patches_.size() == 1 ? 6 : 2);
       cost > budget && area >= least_area; area /= 2) {
    std::vector<Patch> larger = std::exchange(patches_, step_.sampling.patches(shape_, area));
    const double smaller_cost = cost_of(channels).work;
    if (cost - smaller_cost < budget / 8 && smaller_cost <= cost) {
      patches_ = std::move(larger);
      break;
    }
    cost = smaller_cost;
  }
  return cost;
}

void TensorCheck::rehearse(Recomputation& chunk, int channel) const {
  Plane expected;
  std::vector<double> actual;
  for (const Patch& patch : patches_) add_channel(chunk.within(patch, shape_), channel, expected, actual);
}

template <class Meter>
void TensorCheck::add_batch_signals(Recomputation step, Meter& meter) const {
  Plane expected;
  std::vector<double> actual;
  for (const int channel : channels_) {
    expected.push_back(step.recompute(tensor_, channel).front());
    actual.push_back(step.shown_for_batch(tensor_, channel));
  }
  meter.add(expected, actual);
}

void TensorCheck::add_channel(Recomputation chunk, int channel, Plane& expected,
                              std::vector<double>& actual) const {
  const auto [value, signal] = tensor_;
  Plane own = chunk.recompute({value, signal == Signal::argmax ? Signal::value : signal}, channel);
  Plane shown;
  if (signal == Signal::argmax) {
    // An argmax is right when the value that it names is the largest, or nearly tied with it.
    const Plane input = pool_input(chunk, value, channel);
    for (const std::int64_t place : argmax_places(chunk, value, channel)) {
      shown.push_back(place == no_place ? Estimate{std::nan("")} : input[place]);
    }
  } else {
    shown = chunk.get(tensor_, channel);
  }
  if (signal == Signal::gradient || signal == Signal::argmax) {
    const std::vector<bool> stops = gradient_stops(chunk, value, channel);
    for (std::size_t i = 0; i < stops.size(); ++i) {
      // A gradient must be finite even where it stops.
      if (stops[i] && (signal == Signal::argmax || std::isfinite(shown[i].value)))
        own[i].value = shown[i].value = 0;
    }
  }
  expected.insert(expected.end(), own.begin(), own.end());
  for (const Estimate& each : shown) actual.push_back(each.value);
}

Comparison TensorCheck::compare() const {
  const Tolerance tolerance = is_backward(tensor_.signal) ? gradient_tolerance(step_.config, terms_)
                                                          : forward_tolerance(step_.config.precision, terms_);
  const std::optional<ops::Quantize> levels =
      tensor_.signal == Signal::value ? quantization_of(step_.network, tensor_.value) : std::nullopt;
  return levels ? measured_by(LevelMeter(tolerance, levels->scale)) : measured_by(ErrorMeter(tolerance));
}

template <class Meter>
Comparison TensorCheck::measured_by(Meter meter) const {
  if (is_of_whole_batch(step_.network, tensor_)) {
    add_batch_signals(Recomputation(step_), meter);
  } else {
    Recomputation(step_).for_each_chunk(cut_, largest_area_, [&](Recomputation& chunk) {
      Plane expected;
      std::vector<double> actual;
      for (const int channel : channels_) {
        for (const Patch& patch : patches_)
          add_channel(chunk.within(patch, shape_), channel, expected, actual);
      }
      meter.add(expected, actual);
    });
  }
  return meter.comparison(step_.network[step_.samples.shown_for(tensor_)].describe(),
                          signal_name(tensor_.signal));
}

}  // namespace cnnbench::check
