// QuantizeLinear and DequantizeLinear. Weights are turned into real numbers here, and
// `with_int8_convolutions` finds their scales again once the graph is whole. On the image's values the pair
// becomes one Quantize.
#include <algorithm>
#include <cmath>
#include <optional>

#include "network/onnx/algebra.h"

namespace cnnbench::onnx {
namespace {

// A node's scale and zero point, shaped to broadcast with its input.
struct Scaling {
  explicit Scaling(const Use& use) {
    require(use.integer("block_size", 0) == 0, "cnnbench has only a block_size of 0");
    const Tensor& x = use.input();
    const std::int64_t axis = use.integer("axis", 1);
    const std::int64_t count = count_of(use.constant(1).dims);
    require(count > 0, "it has no scale");
    require(count == 1 || x.constant,
            "it has several scales for a value that depends on the image. Quantise the model with one scale "
            "for each such tensor");
    Dims dims(x.rank(), 1);
    if (count > 1) dims[axis_in(axis, x.rank())] = count;
    scale = reshaped(use.constant(1), dims);
    if (use.has(2)) zero = reshaped(use.constant(2), dims);
  }

  // These three are for one scale.
  [[nodiscard]] float only_scale() const { return static_cast<float>((*scale.constant)[0]); }
  [[nodiscard]] float only_zero() const { return static_cast<float>((*zero.constant)[0]); }
  [[nodiscard]] ops::Quantize as_operator(std::int64_t element) const {
    require(only_zero() >= -128 && only_zero() <= 255, "its zero point must fit in 8 bits");
    return {only_scale(),
            static_cast<int>(only_zero()) + (element == i8 ? ops::Quantize::signed_zero_point : 0)};
  }
  // From a Quantize's value to the file's integer.
  [[nodiscard]] ops::Activation to_integers() const {
    return {Function::affine, 1 / only_scale(), only_zero()};
  }

  Tensor scale;
  Tensor zero = scalar_of(0);
};

bool is_byte(std::int64_t element) { return element == u8 || element == i8; }

Tensor with_operator(Draft& draft, const Tensor& x, const Operator& op) {
  const Tensor view = whole_view(draft, x);
  return with_node(view, draft.add(op, {view.node}));
}

Tensor quantized_constant(Draft& draft, const Tensor& x, const Scaling& scaling, std::int64_t element) {
  const Tensor steps = folded(draft, x, scaling.scale, false, [](double value, double scale) {
    return std::rint(static_cast<float>(value / scale));
  });
  const double least = element == i8 ? -128 : 0;
  return folded(draft, steps, scaling.zero, true, [=](double value, double zero) {
    return std::clamp(value + zero, least, least + ops::Quantize::highest_level);
  });
}

Tensor convert_quantize(Use& use) {
  use.allow({"saturate"});  // which concerns only the 8-bit floats
  const Scaling scaling(use);
  const std::int64_t stated = use.integer("output_dtype", 0);
  const std::int64_t element = use.has(2) ? scaling.zero.element : stated != 0 ? stated : std::int64_t{u8};
  require(is_byte(element), "it makes neither int8 nor uint8 values. Quantise the model to one of those");
  const Tensor& x = use.input();
  Tensor integers = x.constant
                        ? quantized_constant(use.draft, x, scaling, element)
                        : with_operator(use.draft, with_operator(use.draft, x, scaling.as_operator(element)),
                                        scaling.to_integers());
  integers.integral = true;
  integers.element = element;
  return integers;
}

// The Quantize that these integers were made from, if this scaling gives its values back.
std::optional<ValueId> quantize_behind(const Draft& draft, const Tensor& integers, const Scaling& scaling) {
  if (draft[integers.node].op != Operator(scaling.to_integers())) return std::nullopt;
  // An integer 0 in the padding is a real zero only if the zero point is 0.
  if (integers.layout.pads() && scaling.only_zero() != 0) return std::nullopt;
  const ValueId before = draft[integers.node].inputs.front();
  return draft.as<ops::Quantize>(before) != nullptr ? std::optional(before) : std::nullopt;
}

Tensor convert_dequantize(Use& use) {
  use.allow({"output_dtype"});  // --precision decides between the floating-point types
  Draft& draft = use.draft;
  const Scaling scaling(use);
  Tensor x = use.input();
  if (x.constant) return product(draft, folded(draft, x, scaling.zero, false, std::minus<>()), scaling.scale);
  x.integral = false;
  if (const std::optional<ValueId> quantize = quantize_behind(draft, x, scaling))
    return with_node(x, *quantize);
  // Other bytes, such as the file's input. Rounding them changes nothing, but says where their levels lie.
  const std::int64_t element = scaling.zero.element;
  x = affine(draft, x, scaling.only_scale(), -scaling.only_zero() * scaling.only_scale());
  return is_byte(element) ? with_operator(draft, x, scaling.as_operator(element)) : x;
}

}  // namespace

void add_quantization(Converters& all) {
  all["QuantizeLinear"] = {convert_quantize};
  all["DequantizeLinear"] = {convert_dequantize, Converter::any_type};
}

}  // namespace cnnbench::onnx
