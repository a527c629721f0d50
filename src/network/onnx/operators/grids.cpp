// The operators that take values from one grid of pixels to another, on constants. Models rotate their
// filters with them, and count how often patches overlap.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "network/onnx/converters.h"

namespace cnnbench::onnx {
namespace {

// Coordinates run from -1 to 1, and name the last axis first. Each pixel's go through the image's matrix.
Tensor convert_affine_grid(Use& use) {
  const Dims size = use.integers(1);
  const std::int64_t axes = std::ssize(size) - 2;
  require((axes == 2 || axes == 3) && use.constant(0).dims == Dims{size[0], axes, axes + 1},
          "its matrices do not match its size");
  const bool on_corners = use.flag("align_corners");
  const Dims pixels(size.begin() + 2, size.end());
  const Dims table{count_of(pixels), axes + 1};
  use.draft.spend(2 * count_of(table));
  Numbers points;
  for (std::int64_t place = 0; place < table[0]; ++place) {
    const Dims position = position_of(place, pixels);
    for (std::int64_t axis = axes - 1; axis >= 0; --axis) {
      const auto twice = static_cast<double>(2 * position[axis]);
      const auto extent = static_cast<double>(pixels[axis]);
      points.push_back((on_corners ? twice / std::max(extent - 1, 1.0) : (twice + 1) / extent) - 1);
    }
    points.push_back(1);
  }
  Dims dims = pixels;
  dims.insert(dims.begin(), size[0]);
  dims.push_back(axes);
  const Tensor matrices = transposed(use.draft, use.constant(0), {0, 2, 1});
  return reshaped(applied(use, "MatMul", {constant_of(table, std::move(points)), matrices}), dims);
}

class GridSampler {
 public:
  explicit GridSampler(const Use& use)
      : mode_(use.opset < 20 ? use.choice("mode", {"bilinear", "nearest", "bicubic"})
                             : use.choice("mode", {"linear", "nearest", "cubic"})),
        padding_(use.choice("padding_mode", {"zeros", "border", "reflection"})),
        on_corners_(use.flag("align_corners")) {}

  struct Tap {
    std::int64_t place;
    double weight;
  };

  [[nodiscard]] int taps_for_an_axis() const { return mode_ == nearest ? 1 : mode_ == linear ? 2 : 4; }

  // Takes taps on the outer axes one axis further in.
  [[nodiscard]] std::vector<Tap> refined(const std::vector<Tap>& outer, double coordinate,
                                         std::int64_t extent) const {
    require(!std::isnan(coordinate), "its grid holds a value that is not a number");
    const auto size = static_cast<double>(extent);
    const double unbounded =
        on_corners_ ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
    const double at = std::isnan(unbounded) ? 0 : std::clamp(unbounded, -0x1p40, 0x1p40);
    const double first = mode_ == nearest ? std::nearbyint(at) : std::floor(at) - (mode_ == cubic ? 1 : 0);
    std::vector<Tap> taps;
    for (int i = 0; i < taps_for_an_axis(); ++i) {
      const std::int64_t source = source_of(static_cast<std::int64_t>(first) + i, extent);
      if (source < 0 || source >= extent) continue;
      for (const Tap& tap : outer)
        taps.push_back({tap.place * extent + source, tap.weight * weight_at(std::abs(first + i - at))});
    }
    return taps;
  }

 private:
  enum Mode { linear, nearest, cubic };
  enum Padding { zeros, border, reflection };

  // The cubic is Keys's.
  [[nodiscard]] double weight_at(double distance) const {
    constexpr double a = -0.75;
    if (mode_ != cubic) return mode_ == nearest ? 1 : 1 - distance;
    return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                         : a * (((distance - 5) * distance + 8) * distance - 4);
  }

  // The mirror stands where the coordinates end: on the outermost pixel, or at its outer edge.
  [[nodiscard]] std::int64_t source_of(std::int64_t index, std::int64_t extent) const {
    if (padding_ == zeros) return index;
    if (padding_ == border || extent == 1) return std::clamp<std::int64_t>(index, 0, extent - 1);
    const std::int64_t period = on_corners_ ? 2 * extent - 2 : 2 * extent;
    const std::int64_t phase = (index % period + period) % period;
    return phase < extent ? phase : period - phase - (on_corners_ ? 0 : 1);
  }

  int mode_;
  int padding_;
  bool on_corners_;
};

Tensor convert_grid_sample(Use& use) {
  const Tensor& x = use.constant(0);
  const Tensor& grid = use.constant(1);
  const int axes = x.rank() - 2;
  require(
      axes > 0 && grid.rank() == x.rank() && grid.dims.front() == x.dims.front() && grid.dims.back() == axes,
      fmt::format("its grid of {} does not match its input of {}", describe(grid.dims), describe(x.dims)));
  require(count_of(x.dims) > 0, "its input has no values");
  const GridSampler sampler(use);
  Dims dims(grid.dims.begin(), grid.dims.end() - 1);
  const std::int64_t points = count_of(dims);
  const std::int64_t channels = x.dims[1];
  const std::int64_t area = count_of({x.dims.begin() + 2, x.dims.end()});
  dims.push_back(channels);
  const auto most_taps = static_cast<std::int64_t>(std::pow(sampler.taps_for_an_axis(), axes));
  use.draft.spend(count_of(dims) * (1 + most_taps / 4) + points * (8 + most_taps));
  Numbers results{x.integral};
  for (std::int64_t point = 0; point < points; ++point) {
    const std::int64_t image = point / (points / x.dims.front());
    std::vector<GridSampler::Tap> taps{{image * channels, 1}};
    for (int axis = 0; axis < axes; ++axis)
      taps = sampler.refined(taps, (*grid.constant)[(point + 1) * axes - 1 - axis], x.dims[2 + axis]);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      double total = 0;
      for (const auto& [place, weight] : taps) total += weight * (*x.constant)[place + channel * area];
      results.push_back(total);
    }
  }
  Axes order = axes_between(0, axes + 1);
  order.insert(order.begin() + 1, axes + 1);
  return transposed(use.draft, constant_of(dims, std::move(results)), order);
}

// Adds each patch's values onto the pixels that it covers.
Tensor convert_col2im(Use& use) {
  const Tensor& x = use.constant(0);
  const Dims image = use.integers(1);
  const Dims patch = use.integers(2);
  const std::size_t axes = image.size();
  const Dims strides = use.list("strides", Dims(axes, 1));
  const Dims dilations = use.list("dilations", Dims(axes, 1));
  const Dims pads = use.list("pads", Dims(2 * axes));
  require(
      patch.size() == axes && strides.size() == axes && dilations.size() == axes && pads.size() == 2 * axes,
      "its shapes, strides, dilations and pads differ in their number of axes");
  const std::int64_t area = count_of(image);
  const std::int64_t taps = count_of(patch);
  Dims places;  // of a patch
  for (std::size_t i = 0; i < axes; ++i) {
    require(taps > 0 && count_of({strides[i]}) > 0 && count_of({dilations[i]}) > 0,
            "its block_shape, strides and dilations must be positive");
    const std::int64_t padded = image[i] + count_of({pads[i]}) + count_of({pads[axes + i]});
    const std::int64_t room = padded - (patch[i] - 1) * dilations[i] - 1;
    places.push_back(room < 0 ? 0 : room / strides[i] + 1);
  }
  require(x.rank() == 3 && x.dims[1] % taps == 0 && x.dims[2] == count_of(places),
          fmt::format("its input of {} does not match its patches", describe(x.dims)));
  Dims dims = image;
  dims.insert(dims.begin(), {x.dims[0], x.dims[1] / taps});
  use.draft.spend(2 * count_of(dims) + 4 * count_of(x.dims));
  Numbers sums = *expanded(use.draft, x.integral ? integer_of(0) : scalar_of(0), dims).constant;
  for (std::int64_t i = 0; i < std::ssize(*x.constant); ++i) {
    const std::int64_t row = i / x.dims[2];
    const Dims tap = position_of(row % taps, patch);
    Dims pixel = position_of(i % x.dims[2], places);
    bool is_inside = true;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      pixel[axis] = pixel[axis] * strides[axis] + tap[axis] * dilations[axis] - pads[axis];
      is_inside = is_inside && pixel[axis] >= 0 && pixel[axis] < image[axis];
    }
    if (!is_inside) continue;
    const std::int64_t place = row / taps * area + place_of(pixel, image);
    sums.set(place, sums[place] + (*x.constant)[i]);
  }
  return constant_of(dims, std::move(sums));
}

}  // namespace

void add_grids(Converters& all) {
  all["AffineGrid"] = {convert_affine_grid, Converter::only_constants};
  all["GridSample"] = {convert_grid_sample, Converter::only_constants};
  all["Col2Im"] = {convert_col2im, Converter::only_constants};
}

}  // namespace cnnbench::onnx
