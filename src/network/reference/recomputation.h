#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <tuple>

#include "network/reference/rule.h"
#include "network/reference/samples.h"

namespace cnnbench::check {

// Results that are worked out once, by node, a number of the rule's own choosing, and channel.
using MemoKey = std::tuple<ValueId, int, int>;
using Memo = std::map<MemoKey, Plane>;

// What all recomputations of one step share.
struct CheckedStep {
  CheckedStep(const EngineConfig& its_config, std::int64_t its_index, int overflows,
              const ModelState& its_state, double effort, const std::set<Tensor>& foreseen);

  const EngineConfig& config;
  const Network& network;
  const std::int64_t index;
  const int batch;          // this rank's
  const ModelState& state;  // before the step
  const bool infers;
  const double subnormal_step;  // between the smallest gradients that the engine can store; 0 but in fp16
  const std::vector<std::unique_ptr<Rule>> rules;
  const Sampling sampling;
  Samples samples;

  std::mutex batch_memo_mutex;
  Memo batch_memo;
};

// What a recomputation will take, as found by running it on no images.
struct Rehearsal {
  bool asks = true;    // the Samples for what it reads. Otherwise it only counts the cost
  double work = 0;     // in multiply-adds
  double reading = 0;  // what copying the planes costs, in the same unit
  bool convolves = false;
  bool sums_over_batch = false;
  std::int64_t largest_area = 1;
  std::map<std::pair<ValueId, Signal>, std::int64_t> terms;  // of each convolution on the way
  Memo batch_memo;
};

// Gives any tensor of a step for a chunk of its images: as the engine showed it or, where the engine did not,
// by the rules from the nearest tensors that it did show. So errors do not build up with depth.
class Recomputation {
 public:
  using Work = std::function<void(Recomputation& chunk)>;
  using Maker = std::function<Plane()>;

  // Has no images of its own. With a rehearsal, it and its chunks only ask the Samples for what they read.
  explicit Recomputation(CheckedStep& step, Rehearsal* rehearsal = nullptr, Cut cut = Cut::whole_batch)
      : step_(step), rehearsal_(rehearsal), cut_(cut) {}

  // Goes through the cut's images in chunks that stay in the cache, where a plane has `area` values an image.
  void for_each_chunk(Cut cut, std::int64_t area, const Work& work);

  // The pixels of each image that its planes hold, for a tensor of this shape.
  [[nodiscard]] Patch patch_of(const Shape& shape) const { return patch_.value_or(Patch::whole(shape)); }
  // The same chunk, for other pixels.
  [[nodiscard]] Recomputation within(const Patch& patch, const Shape& shape) const;
  [[nodiscard]] Recomputation whole_planes() const { return within({}, {}); }

  Plane value(ValueId id, int channel) { return get({id, Signal::value}, channel); }
  Plane gradient(ValueId id, int channel) { return get({id, Signal::gradient}, channel); }
  Plane get(Tensor tensor, int channel);
  // Gradients of this shape, that are about to be summed `terms` at a time. A kernel may sum them before or
  // after it rounds them, which matters where they are subnormal in fp16.
  [[nodiscard]] Plane as_terms(Plane gradients, const Shape& shape, std::int64_t terms) const;
  // The same for a node's gradient, in a sum over all the batch's pixels.
  Plane gradient_terms(ValueId id, int channel);
  // A value that is broadcast to `shape`, where it repeats along each axis on which it has one position.
  Plane repeated(ValueId id, int channel, const Shape& shape);
  // One of a batch norm's signals that the engine showed. It is 1 in a rehearsal.
  double shown_for_batch(Tensor tensor, int channel);
  // By the rules, even when the engine showed it.
  Plane recompute(Tensor tensor, int channel);
  [[nodiscard]] bool is_shown(Tensor tensor) const { return step_.samples.has(tensor); }

  // For what a rule needs in several channels. The key's number must not be negative.
  const Plane& once_for_chunk(const MemoKey& key, const Maker& make);
  Plane once_for_batch(const MemoKey& key, const Maker& make);
  // Of a plane of this node's shape, over the whole batch.
  Estimate sum_over_batch(ValueId id, const std::function<Plane(Recomputation& chunk)>& terms);

  // In multiply-adds.
  void count_work(std::int64_t for_each_image);
  // A convolution says what one channel of one image costs, and as how many terms each of its sums rounds.
  void count_convolution(Tensor result, std::int64_t multiply_adds, std::int64_t terms);

  [[nodiscard]] int images() const { return images_; }
  [[nodiscard]] Plane zeros(const Shape& shape) const { return Plane(images_ * patch_of(shape).area()); }
  // Of an image of the chunk.
  [[nodiscard]] int place_in_batch(int image) const { return step_.sampling.images(cut_)[first_ + image]; }
  // The generator's number for it.
  [[nodiscard]] std::int64_t global_image(int image) const;
  [[nodiscard]] std::span<const float> parameter(const Node& node, int index) const;
  [[nodiscard]] const CheckedStep& whole() const { return step_; }

 private:
  Plane sum_of_readers(ValueId id, int channel);
  Plane share_of_reader(ValueId reader, int input, int channel);

  CheckedStep& step_;
  Rehearsal* rehearsal_;
  Cut cut_;
  int first_ = 0;
  int images_ = 0;
  std::optional<Patch> patch_;  // none for whole planes
  std::shared_ptr<std::map<std::pair<MemoKey, Patch>, Plane>> memo_ =
      std::make_shared<decltype(memo_)::element_type>();
};

// Calls `visit(place in the plane, image, y, x)`.
template <class Visit>
void for_each_pixel(const Recomputation& step, const Shape& shape, Visit visit) {
  const Patch patch = step.patch_of(shape);
  std::size_t place = 0;
  for (int image = 0; image < step.images(); ++image) {
    for (int y = patch.top; y < patch.bottom(); ++y) {
      for (int x = patch.left; x < patch.right(); ++x) visit(place++, image, y, x);
    }
  }
}

// The sum of each image's values.
Plane sum_each_image(const Plane& plane, std::int64_t area);

}  // namespace cnnbench::check
