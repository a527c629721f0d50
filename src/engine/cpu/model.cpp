#include "engine/cpu/model.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <stdexcept>
#include <utility>

#include "engine/cpu/ops/activation.h"
#include "engine/cpu/ops/convolution.h"
#include "engine/cpu/ops/joins.h"
#include "engine/cpu/ops/moves.h"
#include "engine/cpu/ops/norms.h"
#include "engine/cpu/ops/per_channel.h"
#include "engine/cpu/ops/pooling.h"
#include "engine/cpu/ops/products.h"
#include "network/graph/quantization.h"

namespace cnnbench::cpu {
namespace {

// The Model itself loads the images.
template <class Real>
void forward(const ops::Input& /*op*/, Call<Real>& /*call*/) {}
template <class Real>
void backward(const ops::Input& /*op*/, Call<Real>& /*call*/) {}

template <class T>
TensorReader reader_of(const Planes<T>& planes) {
  return
      [&planes](std::span<const int> images, std::span<const int> channels, const std::optional<Crop>& crop) {
        const Patch patch = crop ? crop->patch : Patch::whole(planes.shape);
        std::vector<float> values;
        values.reserve(images.size() * channels.size() * patch.area());
        for (const int image : images) {
          for (const int channel : channels)
            append_patch(planes.plane(image, channel).data(), Patch::whole(planes.shape), patch, values);
        }
        return values;
      };
}

template <class Real>
std::vector<std::span<Real>> ranges_of(const std::vector<int>& indices,
                                       const std::vector<Variable>& variables, std::vector<Real>& flat) {
  std::vector<std::span<Real>> ranges;
  for (const int index : indices)
    ranges.push_back(std::span(flat).subspan(variables[index].offset, variables[index].size));
  return ranges;
}

bool shows_statistics(const Node& node, Task mode) {
  const auto* layer_norm = node.as<ops::LayerNorm>();
  return (layer_norm != nullptr && layer_norm->centres) || (node.is<ops::BatchNorm>() && mode == Task::train);
}

}  // namespace

template <class Real>
Model<Real>::Model(const Network& network, Precision precision)
    : network_(network),
      precision_(precision),
      parameters_(network.parameter_values()),
      statistics_(total_values(network.statistics)),
      gradients_(parameters_.size()),
      calls_(network.size()) {
  for (ValueId value = 0; value < network.size(); ++value) {
    const Node& node = network[value];
    Call<Real>& call = calls_[value];
    call.node = &node;
    for (const ValueId input : node.inputs) call.inputs.push_back(&calls_[input].output);
    call.parameters = ranges_of(node.parameters, network.parameters, parameters_);
    call.dparameters = ranges_of(node.parameters, network.parameters, gradients_);
    call.statistics = ranges_of(node.statistics, network.statistics, statistics_);
  }
}

// Training keeps every value. Its gradients, and inference's values, take turns in a few buffers of each
// size.
template <class Real>
std::int64_t Model<Real>::bytes(const Network& network, Task task, int images) {
  constexpr int buffers_of_a_size = 3;
  std::map<std::int64_t, int> sizes;
  std::int64_t values = 0;
  for (const Node& node : network.nodes) {
    const int copies = (task == Task::train ? 1 : 0) +
                       (sizes[node.shape.values()]++ < buffers_of_a_size ? 1 : 0) +
                       (node.is<ops::MaxPool>() ? 1 : 0);
    values += copies * node.shape.values();
  }
  return (values * images + 2 * network.parameter_values()) * std::int64_t{sizeof(Real)};
}

template <class Real>
void Model<Real>::load(const ModelState& state) {
  if (state.parameters.size() != parameters_.size() || state.statistics.size() != statistics_.size()) {
    throw std::logic_error("the weights are another network's");
  }
  std::ranges::copy(state.parameters, parameters_.begin());
  std::ranges::copy(state.statistics, statistics_.begin());
  integer_convolutions_.clear();
  for (ValueId value = 0; value < network_.size(); ++value) {
    if (precision_ == Precision::int8 && is_int8_convolution(network_[value]))
      integer_convolutions_.try_emplace(value, network_, value, state.parameters);
  }
}

template <class Real>
double Model<Real>::differentiate(std::span<const float> pixels, std::span<const std::int64_t> labels,
                                  std::int64_t global_batch, Probe* probe) {
  std::ranges::fill(gradients_, 0);
  const int images = load_images(pixels);
  if (images == 0) return 0;
  for (ValueId value = 0; value < network_.size(); ++value) forward_node(value, images, Task::train, probe);
  const double loss = cross_entropy(labels, global_batch);
  for (ValueId value = network_.size() - 1; value >= 0; --value) backward_node(value, probe);
  return loss;
}

template <class Real>
void Model<Real>::descend(double learning_rate) {
  const auto rate = static_cast<Real>(learning_rate);
  for (std::size_t i = 0; i < parameters_.size(); ++i) parameters_[i] -= rate * gradients_[i];
}

template <class Real>
std::span<const Real> Model<Real>::evaluate(std::span<const float> pixels, Task mode, Probe* probe) {
  const int images = load_images(pixels);
  if (images == 0) return {};
  for (ValueId value = 0; value < network_.size(); ++value) {
    forward_node(value, images, mode, probe);
    for (const ValueId input : network_[value].inputs) {
      const bool stays = input == network_input || std::ranges::count(network_.outputs, input) > 0;
      if (!stays && network_[input].readers.back() == value) release(calls_[input].output);
    }
  }
  return calls_[network_.logits()].output.values;
}

template <class Real>
std::vector<std::pair<ValueId, Signal>> Model<Real>::tensors_to_show(Task task) const {
  std::vector<std::pair<ValueId, Signal>> tensors;
  std::vector<bool> leads_to_loss(network_.size());
  leads_to_loss[network_.logits()] = task == Task::train;
  for (ValueId value = network_.size() - 1; value >= 0; --value) {
    const Node& node = network_[value];
    const auto add = [&](std::initializer_list<Signal> signals) {
      for (const Signal signal : signals) tensors.emplace_back(value, signal);
    };
    add({Signal::value});
    if (node.is<ops::MaxPool>()) add({Signal::argmax});
    if (shows_statistics(node, task)) add({Signal::mean, Signal::rstd});
    if (!node.has_gradient || !leads_to_loss[value]) continue;
    add({Signal::gradient});
    if (node.is<ops::BatchNorm>()) add({Signal::dweight, Signal::dbias});
    for (const ValueId input : node.inputs) leads_to_loss[input] = true;
  }
  return tensors;
}

template <class Real>
int Model<Real>::load_images(std::span<const float> pixels) {
  const auto images = static_cast<int>(std::ssize(pixels) / network_.image.values());
  if (std::exchange(spare_images_, images) != images) spares_.clear();
  calls_[network_input].output.values.assign(pixels.begin(), pixels.end());
  return images;
}

template <class Real>
void Model<Real>::forward_node(ValueId value, int images, Task mode, Probe* probe) {
  Call<Real>& call = calls_[value];
  const Node& node = network_[value];
  call.uses_running_statistics = mode == Task::infer;
  if (call.output.values.empty()) call.output = spare_for(images * node.shape.values());
  call.output.resize(images, node.shape);
  if (const auto integer = integer_convolutions_.find(value); integer != integer_convolutions_.end()) {
    integer->second.run(call);
  } else {
    std::visit([&](const auto& op) { forward(op, call); }, node.op);
  }
  if (probe == nullptr) return;
  probe->show(value, Signal::value, reader_of(call.output));
  if (node.is<ops::MaxPool>()) probe->show(value, Signal::argmax, reader_of(call.argmax));
  if (shows_statistics(node, mode)) {
    probe->show(value, Signal::mean, reader_of(call.mean));
    probe->show(value, Signal::rstd, reader_of(call.rstd));
  }
}

template <class Real>
double Model<Real>::cross_entropy(std::span<const std::int64_t> labels, std::int64_t global_batch) {
  const Planes<Real>& logits = calls_[network_.logits()].output;
  Planes<Real> gradient = spare_for(logits.values.size());
  gradient.resize(logits.images, logits.shape);
  const double share = 1 / static_cast<double>(global_batch * network_.labels_per_image());
  double loss = 0;
  for (std::int64_t pixel = 0; pixel < std::ssize(labels); ++pixel) {
    const auto for_each_class = pixel_group(logits.shape, pixel);
    double largest = -HUGE_VAL;
    for_each_class([&](std::int64_t i, int /*c*/) { largest = std::max<double>(largest, logits.values[i]); });
    double total = 0;
    for_each_class([&](std::int64_t i, int /*c*/) { total += std::exp(logits.values[i] - largest); });
    for_each_class([&](std::int64_t i, int c) {
      const bool is_label = c == labels[pixel];
      if (is_label) loss += (largest + std::log(total) - logits.values[i]) * share;
      gradient.values[i] =
          static_cast<Real>((std::exp(logits.values[i] - largest) / total - (is_label ? 1 : 0)) * share);
    });
  }
  add_gradient(network_.logits(), gradient);
  return loss;
}

template <class Real>
void Model<Real>::backward_node(ValueId value, Probe* probe) {
  Call<Real>& call = calls_[value];
  const Node& node = network_[value];
  // A node that leads only to another output than the logits gets no gradient.
  if (node.has_gradient && !call.doutput.values.empty()) {
    if (probe != nullptr) probe->show(value, Signal::gradient, reader_of(call.doutput));
    std::vector<Planes<Real>> shares(node.inputs.size());
    call.dinputs.assign(shares.size(), nullptr);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (!network_[node.inputs[i]].has_gradient) continue;
      shares[i] = spare_for(call.inputs[i]->values.size());
      call.dinputs[i] = &shares[i];
    }
    if (!trains(node.op)) throw std::logic_error(node.describe() + " has no backward pass");
    std::visit(
        [&](const auto& op) {
          if constexpr (requires { backward(op, call); }) backward(op, call);
        },
        node.op);
    if (probe != nullptr && node.is<ops::BatchNorm>()) {
      for (const auto& [signal, sums] :
           {std::pair{Signal::dweight, call.dparameters[0]}, {Signal::dbias, call.dparameters[1]}})
        probe->show(value, signal, reader_of(Planes<Real>{1, call.mean.shape, {sums.begin(), sums.end()}}));
    }
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (call.dinputs[i] != nullptr) add_gradient(node.inputs[i], shares[i]);
    }
  }
  release(call.doutput);
}

template <class Real>
void Model<Real>::add_gradient(ValueId value, Planes<Real>& share) {
  Planes<Real>& sums = calls_[value].doutput;
  if (sums.values.empty()) {
    std::swap(sums, share);
    return;
  }
  for_each_plane(sums, [&](int n, int c) {
    std::ranges::transform(sums.plane(n, c), share.plane(n, c), sums.plane(n, c).begin(), std::plus<>());
  });
  release(share);
}

template <class Real>
Planes<Real> Model<Real>::spare_for(std::size_t values) {
  Planes<Real> planes;
  // The one that fits most closely, unless half of it would lie idle.
  const auto room = [&](const std::vector<Real>& spare) {
    return spare.capacity() >= values ? spare.capacity() : std::numeric_limits<std::size_t>::max();
  };
  const auto found = std::ranges::min_element(spares_, {}, room);
  if (found != spares_.end() && room(*found) < 2 * values) {
    planes.values = std::move(*found);
    spares_.erase(found);
  }
  return planes;
}

template <class Real>
void Model<Real>::release(Planes<Real>& planes) {
  if (!planes.values.empty()) spares_.push_back(std::exchange(planes, {}).values);
}

template class Model<float>;
template class Model<double>;

}  // namespace cnnbench::cpu
