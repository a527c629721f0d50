// The operators that the specification defines by simpler ones. Like those, they run on the image too.
#include "network/onnx/batch.h"
#include "network/onnx/converters.h"

namespace cnnbench::onnx {
namespace {

Tensor convert_celu(Use& use) {
  const float alpha = use.real("alpha", 1);
  require(alpha > 0, "cnnbench has only a positive alpha");
  const Tensor scaled = applied(use, "Div", {use.input(), scalar_of(alpha)});
  return applied(use, "Mul", {applied(use, "Elu", {scaled}), scalar_of(alpha)});
}

Tensor convert_thresholded_relu(Use& use) {
  const Tensor passes = applied(use, "Greater", {use.input(), scalar_of(use.real("alpha", 1))});
  return applied(use, "Where", {passes, use.input(), scalar_of(0)});
}

Tensor convert_shrink(Use& use) {
  const Tensor x = applied(use, "Cast", {use.input()}, {{"to", {{f32}}}});
  const float bound = use.real("lambd", 0.5F);
  const Tensor bias = scalar_of(use.real("bias", 0));
  const Tensor above =
      applied(use, "Where",
              {applied(use, "Greater", {x, scalar_of(bound)}), applied(use, "Sub", {x, bias}), scalar_of(0)});
  const Tensor shrunk = applied(
      use, "Where", {applied(use, "Less", {x, scalar_of(-bound)}), applied(use, "Add", {x, bias}), above});
  return applied(use, "Cast", {shrunk}, {{"to", {{use.input().integral ? i64 : f32}}}});
}

// The first input goes through the activation, which has the one attribute, and gates the second.
Converter gated_by(const char* activation, std::string_view attribute) {
  return {[=](Use& use) {
            use.allow({attribute});
            return applied(use, "Mul",
                           {applied(use, activation, {use.input()}, use.node.attributes), use.input(1)});
          },
          Converter::finished};
}

Tensor convert_mean_variance_norm(Use& use) {
  const Tensor axes = integers_of(use.list("axes", {0, 2, 3}));
  const Tensor centred = applied(use, "Sub", {use.input(), applied(use, "ReduceMean", {use.input(), axes})});
  const Tensor variance = applied(use, "ReduceMean", {applied(use, "Mul", {centred, centred}), axes});
  const Tensor epsilon = scalar_of(use.real("epsilon", 1e-9F));
  return applied(use, "Div", {centred, applied(use, "Add", {applied(use, "Sqrt", {variance}), epsilon})});
}

// A negative pad crops. Division rounds towards zero, which leaves the odd one at the end in either case.
Tensor convert_center_crop_pad(Use& use) {
  const Dims given = file_dims(use.draft, use.input());
  const Dims wanted = use.integers(1);
  const Dims axes = use.list("axes");
  require(wanted.size() == (axes.empty() ? given : axes).size(), "it needs a size for each axis");
  Dims pads(2 * given.size());
  for (int i = 0; i < std::ssize(wanted); ++i) {
    const int axis = axis_in(axes.empty() ? i : axes[i], use.input().rank());
    const std::int64_t more = count_of({wanted[i]}) - given[axis];
    pads[axis] = more / 2;
    pads[given.size() + axis] = more - more / 2;
  }
  return applied(use, "Pad", {use.input(), integers_of(pads)});
}

// Turns pairs of each head's first values by angles that follow the token's position.
Tensor convert_rotary_embedding(Use& use) {
  const Dims dims = file_dims(use.draft, use.input());
  const bool has_heads = dims.size() == 4;
  require(has_heads || dims.size() == 3, "its input must have three or four axes");
  const std::int64_t heads = use.integer("num_heads", 0);
  require(has_heads || (heads > 0 && dims[2] % heads == 0), "its num_heads must divide its last axis");
  const Dims split = has_heads ? dims : Dims{dims[0], dims[1], heads, dims[2] / heads};
  const Tensor x = applied(use, "Reshape", {use.input(), integers_of(split)});
  const std::int64_t stated = use.integer("rotary_embedding_dim", 0);
  const std::int64_t turned = stated == 0 ? split[3] : stated;
  require(turned > 0 && turned <= split[3] && turned % 2 == 0,
          "it must turn an even number of a head's values");

  const auto table = [&](std::size_t i) {
    const Tensor rows = use.has(3) ? applied(use, "Gather", {use.input(i), use.constant(3)}) : use.input(i);
    return applied(use, "Unsqueeze", {rows, integers_of({has_heads ? 1 : 2})});
  };
  const auto part = [&](std::int64_t first, std::int64_t end, std::int64_t step) {
    return applied(use, "Slice",
                   {x, integers_of({first}), integers_of({end}), integers_of({3}), integers_of({step})});
  };
  const auto times = [&](const Tensor& a, const Tensor& b) { return applied(use, "Mul", {a, b}); };
  const bool interleaved = use.flag("interleaved");
  const Tensor real = interleaved ? part(0, turned, 2) : part(0, turned / 2, 1);
  const Tensor imaginary = interleaved ? part(1, turned, 2) : part(turned / 2, turned, 1);
  const Tensor cosines = table(1);
  const Tensor sines = table(2);
  const Tensor pairs = stacked(use,
                               {applied(use, "Sub", {times(real, cosines), times(imaginary, sines)}),
                                applied(use, "Add", {times(real, sines), times(imaginary, cosines)})},
                               interleaved ? 4 : 3);
  Tensor result = applied(use, "Reshape", {pairs, integers_of({0, 0, 0, turned})});
  if (turned < split[3])
    result = applied(use, "Concat", {result, part(turned, split[3], 1)}, {{"axis", {{3}}}});
  return applied(use, "Reshape", {result, integers_of(dims)});
}

}  // namespace

void add_composites(Converters& all) {
  all["Celu"] = {convert_celu, Converter::finished};
  all["ThresholdedRelu"] = {convert_thresholded_relu, Converter::finished};
  all["Shrink"] = {convert_shrink, Converter::finished};
  all["SwiGLU"] = gated_by("Swish", "alpha");
  all["GeGLU"] = gated_by("Gelu", "approximate");
  all["MeanVarianceNormalization"] = {convert_mean_variance_norm, Converter::finished};
  all["CenterCropPad"] = {convert_center_crop_pad, Converter::finished};
  all["RotaryEmbedding"] = {convert_rotary_embedding, Converter::finished};
}

}  // namespace cnnbench::onnx
