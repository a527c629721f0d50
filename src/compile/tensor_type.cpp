#include "compile/tensor_type.h"

#include <algorithm>
#include <array>
#include <span>

namespace cnnbench::compile {
namespace {

struct StridedAxis {
  std::int64_t extent;
  std::int64_t stride;
};
using StridedAxes = std::vector<StridedAxis>;  // the outermost first

// Drops axes of one position, and joins neighbours that continue each other.
StridedAxes coalesced(const StridedAxes& axes) {
  StridedAxes result;
  for (const StridedAxis& axis : axes) {
    if (axis.extent == 1) continue;
    if (!result.empty() && result.back().stride == axis.extent * axis.stride) {
      result.back() = {result.back().extent * axis.extent, axis.stride};
    } else {
      result.push_back(axis);
    }
  }
  return result;
}

// A reshape: for each new extent, the strided axes that make it up. None if one ends in the midst of an axis
// that it does not divide.
std::optional<std::vector<StridedAxes>> regrouped(const StridedAxes& given, std::span<const int> extents) {
  StridedAxes axes = coalesced(given);
  auto axis = axes.begin();
  std::vector<StridedAxes> groups;
  for (std::int64_t wanted : extents) {
    StridedAxes& group = groups.emplace_back();
    while (wanted > 1) {
      const std::int64_t taken = std::min(wanted, axis->extent);
      if (std::max(wanted, axis->extent) % taken != 0) return std::nullopt;
      axis->extent /= taken;
      wanted /= taken;
      group.push_back({taken, axis->stride * axis->extent});
      if (axis->extent == 1) ++axis;
    }
  }
  return groups;
}

// An axis of one position has no stride of its own. It gets a dense tensor's, so that equal types compare
// equal.
TensorType normalized(TensorType type) {
  const Shape& shape = type.shape;
  if (shape.channels == 1) type.channel_stride = 1;
  if (shape.width == 1) type.pixel_stride = shape.height > 1 ? type.row_stride : type.image_stride;
  if (shape.height == 1) type.row_stride = shape.width * type.pixel_stride;
  return type;
}

bool is_whole(const ops::View::Pick& pick, const ops::View& op) {
  return pick.positions.empty() && pick.extent == op.source[pick.axis] && pick.first == 0 &&
         (pick.step == 1 || pick.extent == 1);
}

}  // namespace

TensorType TensorType::with_pitch(kernels::Element element, const Shape& shape, int pitch) {
  return {element, shape, pitch, 0, shape.area() * pitch, std::int64_t{shape.width} * pitch, pitch};
}

TensorType TensorType::dense(kernels::Element element, const Shape& shape) {
  const int lanes = kernels::layers::vector_lanes(element);
  return with_pitch(element, shape, (shape.channels + lanes - 1) / lanes * lanes);
}

std::int64_t TensorType::stride(Axis axis) const {
  return std::array{channel_stride, row_stride, pixel_stride}.at(static_cast<std::size_t>(axis));
}

bool TensorType::is_aligned() const {
  return channel_stride == 1 && (offset | image_stride | row_stride | pixel_stride) % lanes() == 0;
}

bool TensorType::has_pitch() const {
  return is_in_vectors() && pixel_stride >= padded_channels && row_stride == shape.width * pixel_stride &&
         image_stride == shape.height * row_stride;
}

std::int64_t TensorType::bytes(int images) const {
  return (image_stride == 0 ? 1 : images) * shape.area() * padded_channels *
         kernels::layers::element_bytes(element);
}

TensorType TensorType::slice(Axis axis, int first, int extent) const {
  TensorType part = *this;
  part.shape[axis] = extent;
  part.offset += first * stride(axis);
  if (axis == Axis::channels)
    part.padded_channels = first + extent == shape.channels ? padded_channels - first : extent;
  return normalized(part);
}

std::optional<TensorType> TensorType::view(std::span<const ops::View> views) const {
  TensorType result = *this;
  StridedAxes picked{
      {shape.channels, channel_stride}, {shape.height, row_stride}, {shape.width, pixel_stride}};
  for (const ops::View& op : views) {
    const auto source = regrouped(picked, op.source);
    if (!source) return std::nullopt;
    picked.clear();
    for (const ops::View::Pick& pick : op.picks) {
      const StridedAxes& parts = (*source)[pick.axis];
      if (is_whole(pick, op)) {
        picked.insert(picked.end(), parts.begin(), parts.end());
        continue;
      }
      if (!pick.positions.empty() || parts.size() > 1) return std::nullopt;
      const std::int64_t part_stride = parts.empty() ? 0 : parts.front().stride;
      result.offset += pick.first * part_stride;
      picked.push_back({pick.extent, pick.step * part_stride});
    }
  }
  const ops::View& op = views.back();
  const auto axes = regrouped(picked, std::array{op.output.channels, op.output.height, op.output.width});
  if (!axes || std::ranges::any_of(*axes, [](const StridedAxes& parts) { return parts.size() > 1; }))
    return std::nullopt;
  const auto stride_of = [&](int axis) { return (*axes)[axis].empty() ? 0 : (*axes)[axis].front().stride; };
  result.shape = op.output;
  result.channel_stride = stride_of(0);
  result.row_stride = stride_of(1);
  result.pixel_stride = stride_of(2);
  result = normalized(result);

  // It keeps this tensor's padding if each of its pixels ends where one of this tensor's does.
  const std::int64_t before = shape.channels - op.output.channels;
  const auto is_whole_pixels = [&](std::int64_t distance) { return distance % pixel_stride == 0; };
  const bool ends_alike = channel_stride == 1 && result.channel_stride == 1 &&
                          pixel_stride >= padded_channels && before >= 0 && is_whole_pixels(row_stride) &&
                          is_whole_pixels(result.offset - offset - before) &&
                          is_whole_pixels(result.row_stride) && is_whole_pixels(result.pixel_stride);
  result.padded_channels = op.output.channels + (ends_alike ? padded_channels - shape.channels : 0);
  return result;
}

std::optional<ops::View> inverse_of(const ops::View& op, const Shape& input) {
  ops::View inverse{input, {}, std::vector<ops::View::Pick>(op.picks.size())};
  for (const ops::View::Pick& pick : op.picks) {
    if (!is_whole(pick, op)) return std::nullopt;
    inverse.picks[pick.axis] = {static_cast<int>(inverse.source.size()), pick.extent};
    inverse.source.push_back(pick.extent);
  }
  return inverse;
}

}  // namespace cnnbench::compile
