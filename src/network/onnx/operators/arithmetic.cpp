// The operators that work element by element.
#include <fmt/core.h>

#include <cmath>

#include "network/onnx/algebra.h"
#include "network/onnx/batch.h"
#include "network/onnx/norms.h"

namespace cnnbench::onnx {
namespace {

using Join = std::function<Tensor(Draft&, const Tensor&, const Tensor&)>;

Join join_by(BinaryOperator op) {
  return [op](Draft& draft, const Tensor& left, const Tensor& right) {
    return combined(draft, op, left, right);
  };
}

// Marks a result of ones and zeros.
Tensor as_truth(Draft& draft, Tensor x) {
  if (x.constant && !x.integral) x = folded(draft, x, true, [](double value) { return value; });
  x.integral = true;
  x.element = bool_type;
  return x;
}

Tensor negation(Draft& draft, const Tensor& truth) { return as_truth(draft, affine(draft, truth, -1, 1)); }

Tensor is_not_zero(Draft& draft, const Tensor& x) {
  return negation(draft, combined(draft, BinaryOperator::equal, x, scalar_of(0)));
}

// A float becomes an integer by rounding towards zero, and an integer that is too wide wraps round.
Tensor cast(Use& use, std::int64_t type) {
  use.allow({"saturate", "round_mode"});  // which concern only the 8-bit floats
  Tensor x = use.input();
  const double range = std::ldexp(1, static_cast<int>(8 * element_bytes(type)));
  if (type == bool_type) return is_not_zero(use.draft, x);
  if (is_real_type(type)) {
    if (x.constant && x.integral) return folded(use.draft, x, false, [](double value) { return value; });
    x.integral = false;
    return x;
  }
  if (!x.constant) {
    require(x.integral && (type == i16 || type == i32 || type == i64 || type == x.element),
            "it rounds values that depend on the image to integers. Export the model without that cast");
    return x;
  }
  x.element = type;
  if (x.integral && type == i64) return x;
  const double least = type == i8 || type == i16 || type == i32 || type == i64 ? -range / 2 : 0;
  x = folded(use.draft, x, true, [=](double value) {
    return std::trunc(value) - range * std::floor((std::trunc(value) - least) / range);
  });
  x.element = type;
  return x;
}

// Where the type of the target's integers is not known, the result's is not either.
Tensor convert_cast_like(Use& use) {
  const Tensor& target = use.input(1);
  if (!target.integral) return cast(use, f32);
  if (target.element != 0) return cast(use, target.element);
  require(use.input().integral, "it casts to integers. Export the model with a Cast in its place");
  Tensor result = cast(use, i64);
  result.element = 0;
  return result;
}

Tensor convert_dropout(Use& use) {
  use.allow({"seed"});
  const float ratio = use.scalar(1, "ratio", 0.5F);
  if (use.has(2) && use.number(2) != 0 && ratio != 0) {
    require(use.draft.trains(),
            "it is in training mode, where it drops values at random. Export the model in eval mode, or use "
            "--task train");
    use.draft.notes.insert("The file has dropout, and cnnbench trains without it.");
  }
  return use.input();
}

Tensor convert_where(Use& use) {
  line_up_images(use);
  const Tensor& condition = use.input();
  std::optional<Tensor> result;
  for (const auto& [input, op] : {std::pair{1, BinaryOperator::where}, {2, BinaryOperator::unless}}) {
    const Tensor part = combined(use.draft, op, use.input(input), condition);
    result = result ? sum(use.draft, *result, part) : part;
  }
  if (!result->constant) result->integral = use.input(1).integral;
  return *result;
}

Converter function_of(ops::Activation op) {
  return {[=](Use& use) { return activated(use.draft, use.input(), op); }};
}

// Of `least` or more inputs, or of exactly two.
Converter chain_of(const Join& join, std::size_t least = 2) {
  return {[=](Use& use) {
    line_up_images(use);
    Tensor result = use.input();
    for (std::size_t i = 1; i < (least == 2 ? 2 : use.inputs.size()); ++i)
      result = join(use.draft, result, use.input(i));
    return result;
  }};
}

Converter test_of(BinaryOperator op, bool swaps = false, bool negates = false) {
  return {[=](Use& use) {
            line_up_images(use);
            const Tensor result = combined(use.draft, op, use.input(swaps ? 1 : 0), use.input(swaps ? 0 : 1));
            return negates ? negation(use.draft, result) : as_truth(use.draft, result);
          },
          Converter::any_type};
}

void add_activations(Converters& all) {
  all["Relu"] = {function_of({Function::relu}).convert, Converter::own_type};
  all["Sigmoid"] = function_of({Function::sigmoid});
  all["Tanh"] = function_of({Function::tanh});
  all["Erf"] = function_of({Function::erf});
  all["Exp"] = function_of({Function::exp});
  all["Log"] = function_of({Function::log});
  all["Sin"] = function_of({Function::sin});
  all["Cos"] = function_of({Function::cos});
  all["Abs"] = function_of({Function::leaky_relu, -1});
  all["Neg"] = function_of({Function::affine, -1});
  all["Sqrt"] = function_of({Function::power, 0.5F});
  all["Reciprocal"] = function_of({Function::power, -1});
  all["Softplus"] = function_of({Function::softplus});
  all["HardSwish"] = function_of({Function::hard_swish});
  all["Mish"] = function_of({Function::mish});
  all["Clip"] = {[](Use& use) {
                   return clipped(use.draft, use.input(), use.scalar(1, "min", -HUGE_VALF),
                                  use.scalar(2, "max", HUGE_VALF));
                 },
                 Converter::own_type};
  all["Gelu"] = {[](Use& use) {
    const bool exact = use.choice("approximate", {"none", "tanh"}) == 0;
    return activated(use.draft, use.input(), {exact ? Function::gelu : Function::gelu_tanh});
  }};
  all["HardSigmoid"] = {[](Use& use) {
    return clipped(use.draft, affine(use.draft, use.input(), use.real("alpha", 0.2F), use.real("beta", 0.5F)),
                   0, 1);
  }};
  all["LeakyRelu"] = {[](Use& use) {
    return activated(use.draft, use.input(), {Function::leaky_relu, use.real("alpha", 0.01F)});
  }};
  all["Elu"] = {[](Use& use) {
    return activated(use.draft, use.input(), {Function::elu, use.real("alpha", 1)});
  }};
  all["Selu"] = {[](Use& use) {
    const Tensor unscaled = activated(use.draft, use.input(), {Function::elu, use.real("alpha", 1.6732632F)});
    return affine(use.draft, unscaled, use.real("gamma", 1.050701F), 0);
  }};
  all["Swish"] = {[](Use& use) {
    const Tensor scaled = affine(use.draft, use.input(), use.real("alpha", 1), 0);
    return product(use.draft, use.input(), activated(use.draft, scaled, {Function::sigmoid}));
  }};
  all["Softsign"] = {[](Use& use) {
    const Tensor size = activated(use.draft, use.input(), {Function::leaky_relu, -1});
    return quotient(use.draft, use.input(), affine(use.draft, size, 1, 1));
  }};
}

void add_logic(Converters& all) {
  all["Equal"] = test_of(BinaryOperator::equal);
  all["Less"] = test_of(BinaryOperator::less);
  all["LessOrEqual"] = test_of(BinaryOperator::less_or_equal);
  all["Greater"] = test_of(BinaryOperator::less, true);
  all["GreaterOrEqual"] = test_of(BinaryOperator::less_or_equal, true);
  all["And"] = test_of(BinaryOperator::minimum);
  all["Or"] = test_of(BinaryOperator::maximum);
  all["Xor"] = test_of(BinaryOperator::equal, false, true);
  all["Not"] = {[](Use& use) { return negation(use.draft, use.input()); }, Converter::any_type};
  all["IsNaN"] = {[](Use& use) {
    return negation(use.draft, combined(use.draft, BinaryOperator::equal, use.input(), use.input()));
  }};
  all["Where"] = {convert_where, Converter::any_type};
}

}  // namespace

void add_arithmetic(Converters& all) {
  add_activations(all);
  add_logic(all);
  all["Identity"] = {[](Use& use) { return use.value(); }, Converter::finished};
  all["Dropout"] = {convert_dropout};
  all["Cast"] = {[](Use& use) { return cast(use, use.integer("to", 0)); }, Converter::any_type};
  all["CastLike"] = {convert_cast_like, Converter::any_type};
  all["Add"] = chain_of(sum);
  all["Sub"] = chain_of(difference_in_file);
  all["Mul"] = chain_of(product_in_file);
  all["Div"] = chain_of(quotient_in_file);
  all["Pow"] = chain_of(join_by(BinaryOperator::power));
  all["PRelu"] = chain_of(join_by(BinaryOperator::prelu));
  all["Sum"] = chain_of(sum, 1);
  all["Max"] = chain_of(join_by(BinaryOperator::maximum), 1);
  all["Min"] = chain_of(join_by(BinaryOperator::minimum), 1);
  all["Mean"] = {[total = all["Sum"].convert](Use& use) {
    return affine(use.draft, total(use), 1 / static_cast<float>(use.inputs.size()), 0);
  }};
}

}  // namespace cnnbench::onnx
