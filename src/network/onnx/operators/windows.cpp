// Convolutions and pools, over one or two axes. One axis is a row.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "network/onnx/algebra.h"
#include "network/onnx/reductions.h"
#include "network/onnx/use.h"

namespace cnnbench::onnx {
namespace {

enum AutoPad { explicit_pads, no_pads, same_upper, same_lower };

int in_range(std::int64_t value, std::int64_t least, std::string_view what) {
  constexpr std::int64_t most = 1 << 14;
  require(value >= least && value <= most, fmt::format("its {} of {} is out of range", what, value));
  return static_cast<int>(value);
}

// The attributes that all of these operators share.
class Sliding {
 public:
  Sliding(Use& use, const Dims& kernel)
      : use_(use),
        axes_(use.input().rank() - 2),
        auto_pad_(use.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
    require(axes_ == 1 || axes_ == 2,
            fmt::format("it slides over {} axes, and cnnbench has windows of only one or two", axes_));
    require(std::ssize(kernel) == axes_, "its kernel and its input differ in their number of axes");
    require(use.list("kernel_shape", kernel) == kernel, "its kernel_shape is not its weight's");
    input = node_of(use.draft, use.input());
    shape = use.draft[input].shape;
    for_each_axis([&](int i, WindowAxis& axis, int /*extent*/) {
      axis = {in_range(kernel[i], 1, "kernel size"), entry("strides", i, 1), entry("pads", i, 0, 2),
              entry("pads", axes_ + i, 0, 2), entry("dilations", i, 1)};
      require(auto_pad_ == explicit_pads || axis.pad_before + axis.pad_after == 0,
              "it has both pads and an auto_pad");
    });
  }

  // Calls `visit(place in the attributes, the window's axis, the input's extent)`.
  template <class Visit>
  void for_each_axis(Visit visit) {
    if (axes_ == 2) visit(0, window.rows, shape.height);
    visit(axes_ - 1, window.columns, shape.width);
  }

  // Of a list with `each` numbers to an axis. The default is also the least.
  [[nodiscard]] int entry(std::string_view name, int i, int otherwise, int each = 1) const {
    const Dims values = use_.list(name, Dims(static_cast<std::size_t>(each) * axes_, otherwise));
    require(static_cast<int>(values.size()) == each * axes_,
            fmt::format("its {} do not match its input's axes", name));
    return in_range(values[i], otherwise, name);
  }

  [[nodiscard]] bool pads_to_same() const { return auto_pad_ == same_upper || auto_pad_ == same_lower; }

  void share_padding(WindowAxis& axis, int total) const {
    axis.pad_before = auto_pad_ == same_upper ? total / 2 : total - total / 2;
    axis.pad_after = total - axis.pad_before;
  }

  // Not for a transposed convolution.
  void apply_auto_pad() {
    if (!pads_to_same()) return;
    for_each_axis([&](int /*i*/, WindowAxis& axis, int extent) {
      share_padding(axis, std::max((extent - 1) / axis.stride * axis.stride + axis.span() - extent, 0));
    });
  }

  [[nodiscard]] Tensor result(ValueId node) const {
    const Shape output = use_.draft[node].shape;
    return view_of(node, axes_ == 2 ? Dims{1, output.channels, output.height, output.width}
                                    : Dims{1, output.channels, output.width});
  }

  ValueId input = 0;
  Shape shape;
  Window window;

 private:
  Use& use_;
  int axes_;
  int auto_pad_;
};

Dims kernel_of(const Use& use) {
  const Tensor& weight = use.constant(1);
  require(weight.rank() >= 3 && count_of(weight.dims) > 0, "its weight has no kernel");
  return {weight.dims.begin() + 2, weight.dims.end()};
}

ValueId with_bias(Use& use, ValueId node) {
  return use.has(2) ? use.draft.add(ops::Bias{}, {node}, {use.constant(2)}) : node;
}

Tensor convert_conv(Use& use) {
  Sliding sliding(use, kernel_of(use));
  sliding.apply_auto_pad();
  const ops::Convolution op{static_cast<int>(use.constant(1).dims[0]), sliding.window,
                            in_range(use.integer("group", 1), 1, "group")};
  const Shape output = op.window.output(op.filters, sliding.shape);
  count_of({output.channels, output.height, output.width});
  count_of({op.filters, sliding.shape.channels / op.groups, op.window.taps()});
  return sliding.result(with_bias(use, use.draft.add(op, {sliding.input}, {use.constant(1)})));
}

Tensor convert_conv_transpose(Use& use) {
  Sliding sliding(use, kernel_of(use));
  const int groups = in_range(use.integer("group", 1), 1, "group");
  Dims dims{1, use.constant(1).dims[1] * groups};
  Dims unpadded = dims;
  sliding.for_each_axis([&](int i, WindowAxis& axis, int extent) {
    const std::int64_t full = std::int64_t{extent - 1} * axis.stride + axis.span();
    const int extra = sliding.entry("output_padding", i, 0);
    count_of({full});
    if (const bool sized = use.find("output_shape") != nullptr; sized || sliding.pads_to_same()) {
      const std::int64_t wanted =
          sized ? sliding.entry("output_shape", i, 1) : std::int64_t{extent} * axis.stride;
      sliding.share_padding(axis, static_cast<int>(std::max<std::int64_t>(full + extra - wanted, 0)));
      dims.push_back(wanted);
    } else {
      dims.push_back(full + extra - axis.pad_before - axis.pad_after);
    }
    require(dims.back() < full + std::max(axis.stride, axis.dilation),
            "its output padding must be less than its stride");
    axis.pad_after = static_cast<int>(std::max<std::int64_t>(full - axis.pad_before - dims.back(), 0));
    unpadded.push_back(full);
  });
  count_of(dims);
  count_of(unpadded);
  count_of({sliding.shape.channels, dims[1] / groups, sliding.window.taps()});
  const ops::TransposedConvolution op{static_cast<int>(dims[1]), sliding.window, groups};
  const Tensor reached = sliding.result(use.draft.add(op, {sliding.input}, {use.constant(1)}));
  // Output padding may go past the last window, where there is only the bias.
  std::vector<Pick> picks = all_axes(dims);
  for (Pick& pick : picks) {
    for (int i = 0; i < pick.extent; ++i)
      pick.positions.push_back(i < reached.dims[pick.axis] ? i : ops::View::zero);
  }
  return sliding.result(with_bias(use, node_of(use.draft, picked(use.draft, reached, picks))));
}

// With ceil mode's padding. It keeps a last window that is cut off, unless that would start in the padding.
Window pool_window(Use& use, Sliding& sliding) {
  sliding.apply_auto_pad();
  const Window stated = sliding.window;
  sliding.for_each_axis([&](int /*i*/, WindowAxis& axis, int extent) {
    use.draft.spend(std::int64_t{axis.positions(extent)} * axis.size);
    const int room = extent + axis.pad_before + axis.pad_after - axis.span();
    const int next = axis.positions(extent) * axis.stride;
    if (use.flag("ceil_mode") && room % axis.stride != 0 && next < extent + axis.pad_before)
      axis.pad_after += next - room;
  });
  return std::exchange(sliding.window, stated);
}

Tensor convert_max_pool(Use& use) {
  use.allow({"storage_order"});  // of the indices
  Sliding sliding(use, use.list("kernel_shape"));
  return sliding.result(use.draft.add(ops::MaxPool{pool_window(use, sliding)}, {sliding.input}));
}

// `stated` has only the padding that the file states, which is all that ever counts in the divisor.
ops::Resample::Axis averaging_taps(const WindowAxis& axis, const WindowAxis& stated, int extent,
                                   bool counts_padding) {
  ops::Resample::Axis all(axis.positions(extent));
  for (int position = 0; position < std::ssize(all); ++position) {
    int divisor = 0;
    for (int tap = 0; tap < axis.size; ++tap) {
      const int source = axis.source(position, tap);
      const bool inside = source >= 0 && source < extent;
      if (inside) all[position].push_back({source});
      if (counts_padding ? source < extent + stated.pad_after : inside) ++divisor;
    }
    for (ops::Resample::Tap& tap : all[position]) tap.weight = 1 / static_cast<float>(divisor);
  }
  return all;
}

Tensor convert_average_pool(Use& use) {
  Sliding sliding(use, use.list("kernel_shape"));
  const bool counts_padding = use.flag("count_include_pad");
  const Window window = pool_window(use, sliding);
  const Shape& shape = sliding.shape;
  if (window == Window{}) return sliding.result(sliding.input);
  if (window.rows.dilation == 1 && window.columns.dilation == 1 && window.output(1, shape).area() == 1 &&
      window.rows.size == shape.height && window.columns.size == shape.width &&
      window.rows.pad_before + window.columns.pad_before == 0) {
    return sliding.result(use.draft.add(ops::GlobalAveragePool{}, {sliding.input}));
  }
  const ops::Resample op{averaging_taps(window.rows, sliding.window.rows, shape.height, counts_padding),
                         averaging_taps(window.columns, sliding.window.columns, shape.width, counts_padding)};
  return sliding.result(use.draft.add(op, {sliding.input}));
}

// The p-th root of what `add_up` makes of the p-th powers of the values' sizes.
Tensor lp_norms(Use& use, const Tensor& x, const std::function<Tensor(const Tensor&)>& add_up) {
  const auto p = static_cast<float>(in_range(use.integer("p", 2), 1, "p"));
  const Tensor sizes = p == 2 ? x : activated(use.draft, x, {Function::leaky_relu, -1});
  return power(use.draft, add_up(power(use.draft, sizes, p)), 1 / p);
}

// All of the padding counts in the mean, so that one factor turns each into a sum.
Tensor convert_lp_pool(Use& use) {
  Sliding sliding(use, use.list("kernel_shape"));
  const Window window = pool_window(use, sliding);
  const ops::Resample mean{averaging_taps(window.rows, window.rows, sliding.shape.height, true),
                           averaging_taps(window.columns, window.columns, sliding.shape.width, true)};
  return lp_norms(use, sliding.result(sliding.input), [&](const Tensor& powers) {
    const Tensor means = sliding.result(use.draft.add(mean, {powers.node}));
    return affine(use.draft, means, static_cast<float>(window.taps()), 0);
  });
}

Tensor convert_global_lp_pool(Use& use) {
  const Axes pixels = working_axes_from(use.input(), 2);
  return lp_norms(use, use.input(),
                  [&](const Tensor& powers) { return sum_along(use.draft, powers, pixels); });
}

// A constant may have any number of images, as a layer's filters are when a model merges its branches.
Tensor folded_for_each_image(Use& use, Tensor (*convert)(Use&)) {
  const Tensor x = use.input();
  const Tensor first = picked_along(use.draft, x, {0, 1});
  const ValueId source = node_of(use.draft, first);
  use.inputs.front() = view_of(source, first.dims);
  const Tensor result = convert(use);
  use.inputs.front() = x;
  Dims dims = result.dims;
  dims.front() = x.dims.front();
  return reshaped(use.draft.evaluate_for_each(node_of(use.draft, result), source, *x.constant), dims);
}

// A node has one image, so an input with several on its first axis is converted once for each.
Converter for_each_image(Tensor (*convert)(Use&)) {
  return {[=](Use& use) {
    const Tensor x = use.input();
    working_axes_from(x, 1);
    if (x.dims.empty() || x.dims.front() == 1) return convert(use);
    if (x.constant) return folded_for_each_image(use, convert);
    constexpr int most_images = 64;
    require(
        x.dims.front() > 0 && x.dims.front() <= most_images && !use.draft.trains(),
        fmt::format(
            "each image makes {} of its inputs. cnnbench takes up to 64 in inference, and one in training",
            x.dims.front()));
    std::vector<Tensor> results;
    for (int image = 0; image < x.dims.front(); ++image) {
      use.inputs.front() = picked_along(use.draft, x, {0, 1, image});
      results.push_back(convert(use));
    }
    use.inputs.front() = x;
    return concatenated(use.draft, results, 0);
  }};
}

}  // namespace

void add_windows(Converters& all) {
  all["Conv"] = for_each_image(convert_conv);
  all["ConvTranspose"] = for_each_image(convert_conv_transpose);
  all["MaxPool"] = {for_each_image(convert_max_pool).convert, Converter::own_type};
  all["AveragePool"] = for_each_image(convert_average_pool);
  all["LpPool"] = for_each_image(convert_lp_pool);
  all["GlobalLpPool"] = {convert_global_lp_pool};
}

}  // namespace cnnbench::onnx
