#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "network/onnx/batch.h"

namespace cnnbench::onnx {
namespace {

struct Stretch {
  int from = 1;
  int to = 1;
  float scale = 1;

  [[nodiscard]] bool is_none() const { return from == to && scale == 1; }
};

enum Grid {
  half_pixel,
  pytorch_half_pixel,
  half_pixel_symmetric,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn
};
enum Rounding { half_down, half_up, down, up };

// Where an output lies in the input. It is in fp32, as runtimes have it, since the nearest pixel depends on
// that.
float source_position(int grid, const Stretch& stretch, int output) {
  const auto x = static_cast<float>(output);
  const auto from = static_cast<float>(stretch.from);
  const auto to = static_cast<float>(stretch.to);
  const float centred = (x + 0.5F) / stretch.scale - 0.5F;
  switch (grid) {
    case pytorch_half_pixel:
      return stretch.to > 1 ? centred : 0;
    case half_pixel_symmetric:
      return centred + from / 2 * (1 - to / (stretch.scale * from));
    case align_corners:
      return stretch.to > 1 ? x * (from - 1) / (to - 1) : 0;
    case asymmetric:
      return x / stretch.scale;
    case tf_half_pixel_for_nn:
      return (x + 0.5F) / stretch.scale;
    default:
      return centred;
  }
}

float nearest_position(int rounding, float position) {
  if (rounding == half_down) return std::ceil(position - 0.5F);
  if (rounding == half_up) return std::floor(position + 0.5F);
  return rounding == down ? std::floor(position) : std::ceil(position);
}

// Keys's cubic convolution.
float cubic_weight(float distance, float a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

class Interpolation {
 public:
  // Upsample, and Resize before opset 11, have only a mode.
  explicit Interpolation(const Use& use)
      : mode_(use.choice("mode", {"nearest", "linear", "cubic"})),
        is_early_(use.opset < 11),
        grid_(is_early_ ? asymmetric
                        : use.choice("coordinate_transformation_mode",
                                     {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric",
                                      "align_corners", "asymmetric", "tf_half_pixel_for_nn"})),
        rounding_(use.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        a_(use.real("cubic_coeff_a", -0.75F)),
        antialiases_(use.flag("antialias")),
        excludes_outside_(use.flag("exclude_outside")) {
    require(std::abs(a_) <= 1, "its cubic_coeff_a must be between -1 and 1");
    use.allow({"extrapolation_value"});  // which, like the region of interest, serves only tf_crop_and_resize
    if (!is_early_) use.allow_input(1);
  }

  [[nodiscard]] ops::Resample::Axis taps(const Stretch& stretch) const {
    ops::Resample::Axis all(stretch.to);
    for (int output = 0; output < stretch.to; ++output)
      all[output] =
          stretch.is_none() ? Taps{{output, 1}} : taps_at(source_position(grid_, stretch, output), stretch);
    return all;
  }

  [[nodiscard]] bool is_nearest() const { return mode_ == nearest; }

 private:
  using Taps = std::vector<ops::Resample::Tap>;
  enum Mode { nearest, linear, cubic };

  [[nodiscard]] Taps taps_at(float position, const Stretch& stretch) const {
    const auto inside = [&](int source) { return std::clamp(source, 0, stretch.from - 1); };
    if (mode_ == nearest) {
      const int rounding = !is_early_ ? rounding_ : stretch.scale < 1 ? up : down;
      return {{inside(static_cast<int>(nearest_position(rounding, position))), 1}};
    }
    // Antialiasing widens the filter by as much as the image shrinks.
    const float narrowing = antialiases_ ? std::min(stretch.scale, 1.0F) : 1;
    const float reach = (mode_ == cubic ? 2.0F : 1.0F) / narrowing;
    Taps taps;
    float total = 0;
    for (auto source = static_cast<int>(std::floor(position - reach)) + 1;
         static_cast<float>(source) < position + reach; ++source) {
      const float distance = std::abs(position - static_cast<float>(source)) * narrowing;
      const float weight = mode_ == cubic ? cubic_weight(distance, a_) : 1 - distance;
      if (weight == 0 || (excludes_outside_ && inside(source) != source)) continue;
      taps.push_back({inside(source), weight});
      total += weight;
    }
    for (ops::Resample::Tap& tap : taps) tap.weight /= antialiases_ || excludes_outside_ ? total : 1;
    return taps;
  }

  int mode_;
  bool is_early_;
  int grid_;
  int rounding_;
  float a_;
  bool antialiases_;
  bool excludes_outside_;
};

// For each of the input's axes.
std::vector<Stretch> stretches_of(const Use& use) {
  const Tensor& x = use.input();
  std::vector<Stretch> stretches;
  for (const std::int64_t extent : x.dims)
    stretches.push_back({static_cast<int>(extent), static_cast<int>(extent)});
  const std::size_t scales = use.opset < 11 ? 1 : 2;
  const Attribute* listed = use.opset < 9 ? use.find("scales") : nullptr;
  const bool by_scales = listed != nullptr || (use.has(scales) && use.constant(scales).constant->size() > 0);
  const Numbers given =
      listed != nullptr ? Numbers{false, listed->reals} : *use.constant(by_scales ? scales : 3).constant;
  const Dims axes = use.list("axes");
  require(given.size() == (axes.empty() ? x.dims.size() : axes.size()),
          "it needs a scale or a size for each axis");
  for (int i = 0; i < std::ssize(given); ++i) {
    const int axis = axis_in(axes.empty() ? i : axes[i], x.rank());
    if (axis == x.batch.axis) {
      require_images_apart(given[i] == 1 ||
                           (!by_scales && given[i] == static_cast<double>(file_dims(use.draft, x)[axis])));
      continue;
    }
    Stretch& stretch = stretches[axis];
    const auto value = static_cast<float>(given[i]);
    const float size = by_scales ? std::floor(value * static_cast<float>(stretch.from)) : value;
    require(size >= 1 && size <= 1 << 22 && stretch.from > 0,
            fmt::format("it would make an axis of {} values, and cnnbench takes 1 to 4,194,304", size));
    stretch.to = static_cast<int>(size);
    stretch.scale = by_scales ? value : size / static_cast<float>(stretch.from);
  }
  return stretches;
}

// One or two axes become a node's rows and columns, and the others its channels.
Tensor resampled(Draft& draft, const Tensor& x, const Axes& axes, const ops::Resample& op) {
  Axes order = other_axes(x, axes);
  const auto channels = static_cast<int>(count_of(dims_along(x.dims, order)));
  order.insert(order.end(), axes.begin(), axes.end());
  const Shape shape{channels, static_cast<int>(axes.size() == 2 ? x.dims[axes.front()] : 1),
                    static_cast<int>(x.dims[axes.back()])};
  Dims dims = x.dims;
  dims[axes.front()] = std::ssize(op.rows);
  dims[axes.back()] = std::ssize(op.columns);
  const ValueId node = draft.add(op, {node_of(draft, transposed(draft, x, order), shape)});
  return transposed_back(draft, view_of(node, dims_along(dims, order)), order);
}

Tensor convert_resize(Use& use) {
  static_cast<void>(use.choice("keep_aspect_ratio_policy", {"stretch"}));
  const Interpolation interpolation(use);
  const std::vector<Stretch> stretches = stretches_of(use);
  Tensor x = use.input();
  require(x.constant || !x.integral || interpolation.is_nearest(),
          "it interpolates between integers. Dequantise them, or cast them to floating point, before it");
  Axes axes = axes_between(0, x.rank());
  std::erase_if(axes, [&](int axis) { return stretches[axis].is_none(); });
  if (x.rank() == 4 && axes.size() == 1 && axes.front() >= 2) axes = {2, 3};
  while (!axes.empty()) {
    const Axes last(axes.end() - std::min<std::ptrdiff_t>(std::ssize(axes), 2), axes.end());
    axes.resize(axes.size() - last.size());
    const Stretch rows = last.size() == 2 ? stretches[last.front()] : Stretch{};
    const Stretch& columns = stretches[last.back()];
    use.draft.spend(16 * (std::int64_t{rows.to} + rows.from + columns.to + columns.from));
    x = resampled(use.draft, x, last, {interpolation.taps(rows), interpolation.taps(columns)});
  }
  return x;
}

}  // namespace

void add_resize(Converters& all) { all["Resize"] = all["Upsample"] = {convert_resize, Converter::own_type}; }

}  // namespace cnnbench::onnx
