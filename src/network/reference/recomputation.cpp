#include "network/reference/recomputation.h"

#include <algorithm>
#include <cmath>

#include "network/reference/loss.h"
#include "network/reference/tolerance.h"

namespace cnnbench::check {

CheckedStep::CheckedStep(const EngineConfig& its_config, std::int64_t its_index, int overflows,
                         const ModelState& its_state, double effort, const std::set<Tensor>& foreseen)
    : config(its_config),
      network(config.workload->network),
      index(its_index),
      batch(config.schedule.local_batch(index)),
      state(its_state),
      infers(config.workload->task == Task::infer),
      subnormal_step(config.precision == Precision::fp16
                         ? std::ldexp(fp16_subnormal_step / initial_loss_scale(config), overflows)
                         : 0),
      rules(make_rules(network)),
      sampling(config, index, effort),
      samples(network, sampling, foreseen) {}

void Recomputation::for_each_chunk(Cut cut, std::int64_t area, const Work& work) {
  if (rehearsal_ != nullptr) {
    Recomputation empty(step_, rehearsal_, cut);
    rehearsal_->sums_over_batch |= cut == Cut::whole_batch;
    work(empty);
    return;
  }
  constexpr std::int64_t values_in_a_chunk = 4096;
  const auto at_once = static_cast<int>(std::max<std::int64_t>(values_in_a_chunk / area, 1));
  const auto all = static_cast<int>(step_.sampling.images(cut).size());
  for (int first = 0; first < all; first += at_once) {
    Recomputation chunk(step_, nullptr, cut);
    chunk.first_ = first;
    chunk.images_ = std::min(at_once, all - first);
    work(chunk);
  }
}

Recomputation Recomputation::within(const Patch& patch, const Shape& shape) const {
  Recomputation other = *this;
  other.patch_ = patch == Patch::whole(shape) ? std::nullopt : std::optional(patch);
  return other;
}

Plane Recomputation::repeated(ValueId id, int channel, const Shape& shape) {
  const Shape& own = step_.network[id].shape;
  const Patch whole = patch_of(shape);
  const Patch part = Patch::between(whole.top, whole.bottom() - 1, whole.left, whole.right() - 1, own);
  Plane values = within(part, own).value(id, own.channels == 1 ? 0 : channel);
  if (part.area() == whole.area()) return values;
  Plane plane = zeros(shape);
  for_each_pixel(*this, shape, [&](std::size_t place, int image, int y, int x) {
    plane[place] = values[part.place(image, own.height == 1 ? 0 : y, own.width == 1 ? 0 : x)];
  });
  return plane;
}

double Recomputation::shown_for_batch(Tensor tensor, int channel) {
  constexpr Patch one_pixel{0, 0, 1, 1};
  if (rehearsal_ == nullptr)
    return step_.samples.read(tensor, Cut::whole_batch, channel, one_pixel, 0, 1).front().value;
  if (rehearsal_->asks) step_.samples.ask_for(tensor, Cut::whole_batch, channel, one_pixel);
  return 1;
}

Plane Recomputation::get(Tensor tensor, int channel) {
  const Patch patch = patch_of(step_.network[tensor.value].shape);
  if (rehearsal_ != nullptr) {
    constexpr double work_of_a_call = 30;
    rehearsal_->work += work_of_a_call;
    rehearsal_->largest_area = std::max(rehearsal_->largest_area, patch.area());
    constexpr double work_of_a_read = 4;
    rehearsal_->reading +=
        work_of_a_read * static_cast<double>(patch.area() * std::ssize(step_.sampling.images(cut_)));
  }
  if (!is_shown(tensor)) {
    return once_for_chunk({tensor.value, -1 - static_cast<int>(tensor.signal), channel},
                          [&] { return recompute(tensor, channel); });
  }
  if (rehearsal_ != nullptr) {
    if (rehearsal_->asks) step_.samples.ask_for(tensor, cut_, channel, patch);
    return {};
  }
  return step_.samples.read(tensor, cut_, channel, patch, first_, images_);
}

// Each is off by up to half a step, and all may be off the same way: an average pool hands a whole image one
// gradient, and the smallest all round to zero. Beside any normal gradient, the relative tolerance covers
// that.
Plane Recomputation::as_terms(Plane gradients, const Shape& shape, std::int64_t terms) const {
  constexpr int subnormal_steps = 1024;
  const auto is_subnormal = [&](const Estimate& gradient) {
    return std::abs(gradient.value) < subnormal_steps * step_.subnormal_step;
  };
  const double doubt = std::pow(step_.subnormal_step / 2 / doubt_allowance, 2) * static_cast<double>(terms);
  const std::int64_t area = patch_of(shape).area();
  for (std::int64_t first = 0; first < std::ssize(gradients); first += area) {
    const std::span<Estimate> image = std::span(gradients).subspan(first, area);
    if (!std::ranges::all_of(image, is_subnormal)) continue;
    for (Estimate& gradient : image) gradient.doubt += doubt;
  }
  return gradients;
}

Plane Recomputation::gradient_terms(ValueId id, int channel) {
  const Shape& shape = step_.network[id].shape;
  return as_terms(gradient(id, channel), shape, step_.batch * shape.area());
}

Plane Recomputation::recompute(Tensor tensor, int channel) {
  constexpr int work_of_a_value = 4;
  count_work(work_of_a_value * patch_of(step_.network[tensor.value].shape).area());
  if (tensor.signal == Signal::gradient) return sum_of_readers(tensor.value, channel);
  const Rule& rule = *step_.rules[tensor.value];
  return tensor.signal == Signal::value ? rule.forward(*this, channel)
                                        : rule.saved(*this, tensor.signal, channel);
}

Plane Recomputation::share_of_reader(ValueId reader, int input, int channel) {
  const Rule& rule = *step_.rules[reader];
  if (!patch_ || !rule.backward_needs_whole_planes()) return rule.backward(*this, input, channel);
  const Patch all = Patch::whole(step_.network[step_.network[reader].inputs[input]].shape);
  Recomputation unpatched = whole_planes();
  const Plane planes = rule.backward(unpatched, input, channel);
  Plane part;
  for (int image = 0; image < images_; ++image) append_patch(&planes[image * all.area()], all, *patch_, part);
  return part;
}

Plane Recomputation::sum_of_readers(ValueId id, int channel) {
  const Node& node = step_.network[id];
  std::vector<Plane> shares;
  if (id == step_.network.logits()) shares.push_back(loss_gradient(*this, channel));
  for (const ValueId reader : std::set(node.readers.begin(), node.readers.end())) {
    const std::vector<ValueId>& inputs = step_.network[reader].inputs;
    for (int input = 0; input < std::ssize(inputs); ++input) {
      if (inputs[input] == id) shares.push_back(share_of_reader(reader, input, channel));
    }
  }
  if (shares.size() == 1) return std::move(shares.front());
  Plane sums = zeros(node.shape);
  for (const Plane& share : shares) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += share[i].term();
  }
  return sums;
}

const Plane& Recomputation::once_for_chunk(const MemoKey& key, const Maker& make) {
  const std::pair whole_key{key, patch_.value_or(Patch{})};
  const auto found = memo_->find(whole_key);
  return found != memo_->end() ? found->second : memo_->emplace(whole_key, make()).first->second;
}

// Two threads may both make it, and then make the same.
Plane Recomputation::once_for_batch(const MemoKey& key, const Maker& make) {
  Memo& memo = rehearsal_ != nullptr ? rehearsal_->batch_memo : step_.batch_memo;
  std::unique_lock lock(step_.batch_memo_mutex);
  if (const auto found = memo.find(key); found != memo.end()) return found->second;
  lock.unlock();
  Plane made = make();
  lock.lock();
  return memo.emplace(key, std::move(made)).first->second;
}

Estimate Recomputation::sum_over_batch(ValueId id, const std::function<Plane(Recomputation&)>& terms) {
  const std::int64_t area = step_.network[id].shape.area();
  Estimate total;
  for_each_chunk(Cut::whole_batch, area, [&](Recomputation& chunk) {
    // An average pool hands a whole image the same gradient, with the same rounding error.
    for (const Estimate& image : sum_each_image(terms(chunk), area)) total += image.term();
  });
  return total;
}

void Recomputation::count_work(std::int64_t for_each_image) {
  if (rehearsal_ != nullptr) {
    rehearsal_->work += static_cast<double>(for_each_image * std::ssize(step_.sampling.images(cut_)));
  }
}

void Recomputation::count_convolution(Tensor result, std::int64_t multiply_adds, std::int64_t terms) {
  if (rehearsal_ == nullptr) return;
  count_work(multiply_adds);
  rehearsal_->convolves = true;
  rehearsal_->terms[{result.value, result.signal}] = terms;
}

std::int64_t Recomputation::global_image(int image) const {
  const Schedule& schedule = step_.config.schedule;
  return schedule.global_image(step_.index * schedule.batch + place_in_batch(image));
}

std::span<const float> Recomputation::parameter(const Node& node, int index) const {
  const Variable& variable = step_.network.parameters[node.parameters.at(index)];
  return std::span(step_.state.parameters).subspan(variable.offset, variable.size);
}

Plane sum_each_image(const Plane& plane, std::int64_t area) {
  Plane sums(plane.size() / area);
  for (std::size_t image = 0; image < sums.size(); ++image) {
    Estimate sum;
    for (const Estimate& value : std::span(plane).subspan(image * area, area)) sum += value.term();
    sums[image] = sum;
  }
  return sums;
}

}  // namespace cnnbench::check
