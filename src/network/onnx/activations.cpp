// A spelling is recognised by its values, and not by its form. It has at most twelve smooth operators and one
// clip, so it cannot agree with an activation at a few hundred points and differ between them.
#include "network/onnx/activations.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace cnnbench::onnx {
namespace {

using ops::Function;

bool is_one_of(const Operator& op, std::initializer_list<Function> functions) {
  const auto* activation = std::get_if<ops::Activation>(&op);
  return activation != nullptr && std::ranges::count(functions, activation->function) > 0;
}

bool has_corner(const Operator& op) {
  return is_one_of(op, {Function::relu, Function::relu6, Function::clip, Function::leaky_relu, Function::elu,
                        Function::hard_swish});
}

// A wave could vanish at every point that is tried.
bool is_periodic(const Operator& op) { return is_one_of(op, {Function::sin, Function::cos}); }

bool is_arithmetic(const Operator& op) {
  return std::holds_alternative<ops::Activation>(op) || std::holds_alternative<ops::Add>(op) ||
         std::holds_alternative<ops::Multiply>(op) ||
         op == Operator(ops::Binary{ops::BinaryOperator::divide});
}

// What the last of `steps` gives, when `root` is x.
double value_of_steps(const Draft& draft, const std::set<ValueId>& steps, ValueId root, double x) {
  std::map<ValueId, double> values{{root, x}};
  for (const ValueId step : steps) {
    const Operator& op = draft[step].op;
    const double left = values[draft[step].inputs.front()];
    const double right = values[draft[step].inputs.back()];
    if (const auto* activation = std::get_if<ops::Activation>(&op)) {
      values[step] = value_at(*activation, left);
    } else if (std::holds_alternative<ops::Binary>(op)) {
      values[step] = left / right;
    } else {
      values[step] = std::holds_alternative<ops::Add>(op) ? left + right : left * right;
    }
  }
  return values.rbegin()->second;
}

// Exporters round their constants to fp32, and some to seven digits.
bool steps_compute(const Draft& draft, const std::set<ValueId>& steps, ValueId root, Function function) {
  const auto agree_at = [&](double x) {
    const double wanted = value_at({function}, x);
    return std::abs(value_of_steps(draft, steps, root, x) - wanted) <= 1e-6 * (1 + std::abs(wanted));
  };
  for (int sixteenths = -128; sixteenths <= 128; ++sixteenths) {
    if (!agree_at(sixteenths / 16.0)) return false;
  }
  for (int exponent = 4; exponent < 128; exponent += 3) {
    if (!agree_at(std::ldexp(1, exponent)) || !agree_at(-std::ldexp(1, exponent))) return false;
  }
  return true;
}

}  // namespace

double value_at(const ops::Activation& op, double x) {
  kernels::with_function(op.function, [&](auto tag) {
    x = kernels::evaluate<decltype(tag)::value, double>(x, op.alpha, op.beta).value;
  });
  return x;
}

// Walks back from the latest value still needed. Where only one is needed, all the steps are its functions.
ValueId as_one_activation(Draft& draft, ValueId node) {
  constexpr std::size_t most_steps = 12;
  std::set<ValueId> steps;
  int corners = 0;
  for (std::set<ValueId> needed{node}; steps.size() < most_steps;) {
    const ValueId latest = *needed.rbegin();
    corners += has_corner(draft[latest].op) ? 1 : 0;
    if (!is_arithmetic(draft[latest].op) || is_periodic(draft[latest].op) || corners > 1) break;
    steps.insert(latest);
    needed.erase(latest);
    needed.insert(draft[latest].inputs.begin(), draft[latest].inputs.end());
    if (needed.size() > 1 || steps.size() == 1) continue;
    for (const Function function :
         {Function::silu, Function::hard_swish, Function::gelu, Function::gelu_tanh, Function::mish}) {
      if (steps_compute(draft, steps, *needed.begin(), function))
        return draft.add(ops::Activation{function}, {*needed.begin()});
    }
  }
  return node;
}

}  // namespace cnnbench::onnx
