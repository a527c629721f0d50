#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "network/graph/shape.h"
#include "support/parallel.h"

namespace cnnbench::cpu {

// A tensor on the host, in N, C, H, W order.
template <class T>
struct Planes {
  int images = 0;
  Shape shape;
  std::vector<T> values;

  // In the memory that it already has. The values are left as they come.
  void resize(int image_count, const Shape& new_shape) {
    images = image_count;
    shape = new_shape;
    values.resize(images * shape.values());
  }
  // The same, with every value zero.
  void clear(int image_count, const Shape& new_shape) {
    values.clear();
    resize(image_count, new_shape);
  }

  [[nodiscard]] std::span<T> plane(int image, int channel) {
    return std::span(values).subspan(image * shape.values() + channel * shape.area(), shape.area());
  }
  [[nodiscard]] std::span<const T> plane(int image, int channel) const {
    return std::span(values).subspan(image * shape.values() + channel * shape.area(), shape.area());
  }
};

// Calls `work` with 0 to `count` - 1: on all cores, unless the tensor is too small to be worth the threads.
template <class T>
void share_out(const Planes<T>& planes, int count, const std::function<void(std::int64_t)>& work) {
  constexpr std::size_t values_worth_threads = 1U << 15U;
  if (planes.values.size() >= values_worth_threads) return parallel_for(count, work);
  for (int index = 0; index < count; ++index) work(index);
}

// Calls `visit(image, channel)` for each plane. Where an image's planes add to the same sums, one thread
// takes them all.
template <class T, class Visit>
void for_each_plane(const Planes<T>& planes, Visit visit, bool sums_overlap = false) {
  constexpr std::int64_t values_in_a_task = 1 << 14;
  const int channels = planes.shape.channels;
  const int each = sums_overlap ? channels : static_cast<int>(values_in_a_task / planes.shape.area() + 1);
  const int parts = (channels + each - 1) / each;
  share_out(planes, planes.images * parts, [&](std::int64_t task) {
    const auto first = static_cast<int>(task % parts * each);
    for (int channel = first; channel < std::min(first + each, channels); ++channel)
      visit(static_cast<int>(task / parts), channel);
  });
}

// Calls `visit(channel)` for each.
template <class T, class Visit>
void for_each_channel(const Planes<T>& planes, Visit visit) {
  share_out(planes, planes.shape.channels, [&](std::int64_t channel) { visit(static_cast<int>(channel)); });
}

// Calls `visit` with the index of each value of one channel, over the whole batch.
template <class T, class Visit>
void for_each_in_channel(const Planes<T>& planes, int channel, Visit visit) {
  for (int image = 0; image < planes.images; ++image) {
    const std::int64_t first = image * planes.shape.values() + channel * planes.shape.area();
    for (std::int64_t i = first; i < first + planes.shape.area(); ++i) visit(i);
  }
}

}  // namespace cnnbench::cpu
