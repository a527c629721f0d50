#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "network/onnx/tensor.h"
#include "network/workload/workload.h"

namespace cnnbench::onnx {

// The network so far. A later pattern may leave a node unread, so the Network is made only at the end.
class Draft {
 public:
  struct Entry {
    std::string name;
    Operator op;
    std::vector<ValueId> inputs;
    std::vector<Tensor> weights;  // its parameters, then its statistics
    Shape shape;
    bool from_constants = false;  // the image does not lead to it
  };

  Draft(Shape image, std::int64_t file_batch, Task task);

  [[nodiscard]] std::int64_t file_batch() const { return file_batch_; }
  [[nodiscard]] bool trains() const { return task_ == Task::train; }

  // For the nodes that follow.
  void set_name(std::string name) { name_ = std::move(name); }
  // A node without weights that the draft already has is not added twice.
  ValueId add(Operator op, std::vector<ValueId> inputs, std::vector<Tensor> weights = {});
  [[nodiscard]] const Entry& operator[](ValueId value) const { return entries_.at(value); }

  // Null when it is another operator.
  template <class Op>
  [[nodiscard]] const Op* as(ValueId value) const {
    return std::get_if<Op>(&entries_.at(value).op);
  }

  // A few bytes of a file can ask for constants and lists of positions of any size, so those come out of a
  // budget, which grows with the values that the file itself holds.
  void spend(std::int64_t values);
  void earn(std::int64_t file_values);

  // The values of a node that is made from constants, as a list. The cpu engine works them out in float64.
  Tensor evaluate(ValueId value, bool integral);
  // The same for a batch: each of the constant `images` in turn takes the place of the node `source`.
  Tensor evaluate_for_each(ValueId value, ValueId source, const Numbers& images);

  // The nodes that only served to work a constant out are forgotten, so that they count towards no limit.
  [[nodiscard]] ValueId next_value() const { return static_cast<ValueId>(entries_.size()); }
  void forget_from(ValueId first);

  // With the nodes that lead to the outputs. Throws if one of their weights is not finite.
  std::pair<Network, ModelState> finish(const std::vector<ValueId>& outputs) const;

  // A tensor that was made from another along some axes. Norms that are spelled out are recognised by these.
  struct Derived {
    Tensor result;
    Tensor source;
    std::vector<int> axes;
  };
  std::map<ValueId, Derived> means;
  std::map<ValueId, Derived> centred;  // the source less its mean

  std::set<std::string> notes;  // for the user

 private:
  // The nodes that lead to the outputs, in a network whose input stands for `source`.
  [[nodiscard]] std::pair<Network, ModelState> network_between(ValueId source,
                                                               const std::vector<ValueId>& outputs) const;

  std::int64_t file_batch_;
  Task task_;
  std::deque<Entry> entries_;
  std::string name_;
  std::int64_t budget_ = std::int64_t{1} << 27;
  std::int64_t weights_budget_ = budget_;  // for the layers' weights, which are counted apart
};

}  // namespace cnnbench::onnx
