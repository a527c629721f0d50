#include "network/onnx/layout.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace cnnbench::onnx {
namespace {

using Factor = Layout::Factor;
using Factors = Layout::Factors;
using Halves = std::optional<std::array<Factor, 2>>;  // the outer one, and the inner one
constexpr int no_source = ops::View::zero;

Factor whole_factor(std::int64_t stride, int size) { return {stride, size, {0, size}}; }
Factor repeating_factor(int extent) { return {1, 1, {0, extent, 0, 0}}; }

bool is_listed(const Factor& factor) { return !factor.pick.positions.empty(); }
bool is_whole(const Factor& factor) { return factor.pick == Pick{0, factor.size}; }
bool repeats(const Factor& factor) { return factor.size == 1 && !is_listed(factor); }
bool selects_one(const Factor& factor) { return factor.pick.extent == 1 && !is_listed(factor); }
bool lies_around(const Factor& outer, const Factor& inner) {
  return outer.size > 1 && inner.size > 1 && outer.stride == inner.stride * inner.size;
}

// Makes each position p into first + p * step.
void map_positions(Pick& pick, int first, int step) {
  for (int& position : pick.positions) position = position == no_source ? no_source : first + position * step;
  if (pick.positions.empty()) pick = {0, pick.extent, first + pick.first * step, pick.step * step};
}

// Replaces a list of evenly spaced positions by its first and its step.
void simplify(Pick& pick) {
  const int first = pick.position(0);
  const int step = pick.extent > 1 ? pick.position(1) - first : 1;
  bool even = true;
  for (std::int64_t i = 0; i < std::ssize(pick.positions); ++i)
    even = even && pick.positions[i] != no_source && pick.positions[i] == first + i * step;
  pick = even ? Pick{0, pick.extent, first, step} : Pick{0, pick.extent, 0, 1, std::move(pick.positions)};
}

// A single position becomes an offset of the axis beside it in the source.
bool absorb_a_selection(Factors& factors) {
  for (auto one = factors.begin(); one != factors.end(); ++one) {
    if (!selects_one(*one)) continue;
    const auto inner =
        std::ranges::find_if(factors, [&](const Factor& any) { return lies_around(*one, any); });
    const auto outer =
        std::ranges::find_if(factors, [&](const Factor& any) { return lies_around(any, *one); });
    if (inner != factors.end()) {
      map_positions(inner->pick, one->pick.first * inner->size, 1);
      inner->size *= one->size;
    } else if (outer != factors.end()) {
      map_positions(outer->pick, one->pick.first, one->size);
      *outer = {one->stride, outer->size * one->size, outer->pick};
      simplify(outer->pick);
    } else if (one->size > 1) {
      continue;
    }
    factors.erase(one);
    return true;
  }
  return false;
}

bool join_two_neighbours(Factors& factors) {
  for (auto outer = factors.begin(); factors.end() - outer > 1; ++outer) {
    const Factor& inner = outer[1];
    const int extent = outer->pick.extent * inner.pick.extent;
    if (repeats(*outer) && repeats(inner)) {
      *outer = repeating_factor(extent);
    } else if (lies_around(*outer, inner) && is_whole(inner) && !is_listed(*outer) && outer->pick.step == 1) {
      *outer = {inner.stride, outer->size * inner.size, {0, extent, outer->pick.first * inner.size}};
    } else {
      continue;
    }
    factors.erase(outer + 1);
    return true;
  }
  return false;
}

// Cuts the source's axis in two, with `size` positions in the inner half.
Halves split_source(const Factor& factor, std::int64_t inner_size) {
  if (factor.size % inner_size != 0) return std::nullopt;
  const auto size = static_cast<int>(inner_size);
  const Pick& pick = factor.pick;
  const auto halves = [&](Pick outer, Pick inner) {
    return std::array{Factor{factor.stride * size, factor.size / size, std::move(outer)},
                      Factor{factor.stride, size, std::move(inner)}};
  };
  const int first = is_listed(factor) ? std::max(std::ranges::max(pick.positions), 0) : pick.first;
  const Pick one_outer{0, 1, first / size};
  const Pick one_inner{0, 1, first % size};
  if (is_listed(factor)) {
    Pick outer = pick;
    Pick inner = pick;
    bool same_outer = true;
    bool same_inner = true;
    for (int i = 0; i < pick.extent; ++i) {
      if (pick.positions[i] == no_source) continue;
      same_outer &= (outer.positions[i] /= size) == one_outer.first;
      same_inner &= (inner.positions[i] %= size) == one_inner.first;
    }
    if (same_outer) return halves(one_outer, inner);
    return same_inner ? Halves(halves(outer, one_inner)) : std::nullopt;
  }
  if (pick.position(pick.extent - 1) / size == first / size)
    return halves(one_outer, {0, pick.extent, first % size, pick.step});
  if (pick.step % size == 0) return halves({0, pick.extent, first / size, pick.step / size}, one_inner);
  const int each = size / std::abs(pick.step);
  if (size % pick.step != 0 || pick.extent % each != 0 || pick.position(each - 1) / size != first / size)
    return std::nullopt;
  return halves({0, pick.extent / each, first / size, pick.step > 0 ? 1 : -1},
                {0, each, first % size, pick.step});
}

// Cuts the tensor's axis in two, with `extent` values in the inner half.
Halves split_result(const Factor& factor, std::int64_t extent) {
  if (is_listed(factor) || factor.pick.extent % extent != 0) return std::nullopt;
  if (factor.pick.step == 0) {
    Factor outer = factor;
    outer.pick.extent /= static_cast<int>(extent);
    return std::array{outer, repeating_factor(static_cast<int>(extent))};
  }
  const Halves halves = split_source(factor, extent * std::abs(factor.pick.step));
  return halves && halves->back().pick.extent == extent ? halves : std::nullopt;
}

bool replace(Factors& factors, std::size_t index, const Halves& halves) {
  if (!halves) return false;
  factors[index] = halves->back();
  factors.insert(factors.begin() + static_cast<std::ptrdiff_t>(index), halves->front());
  return true;
}

// What `second` takes from the positions that `first` took.
Factor chained(Factor first, Pick second) {
  if (is_listed(first)) {
    std::vector<int> positions(second.extent);
    for (int i = 0; i < second.extent; ++i)
      positions[i] = second.position(i) == no_source ? no_source : first.pick.positions[second.position(i)];
    second.positions = std::move(positions);
  } else {
    map_positions(second, first.pick.first, first.pick.step);
  }
  return {first.stride, first.size, std::move(second)};
}

// The factors' places, from the outermost axis of the source to the innermost. Axes of one position are last.
std::vector<int> source_order(const Factors& factors) {
  std::vector<int> order(factors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](int i) { return factors[i].size > 1 ? factors[i].stride : 0; });
  return order;
}

Factors factors_of(const Dims& source, const std::vector<Pick>& picks) {
  Factors factors;
  for (const Pick& pick : picks) {
    const std::int64_t stride =
        std::accumulate(source.begin() + pick.axis + 1, source.end(), std::int64_t{1}, std::multiplies<>());
    factors.push_back({stride, static_cast<int>(source[pick.axis]), pick});
  }
  return factors;
}

}  // namespace

Layout::Layout(const Dims& source, const std::vector<Pick>& picks) : Layout(factors_of(source, picks)) {}

Layout::Layout(Factors factors) {
  for (Factor& factor : factors) {
    simplify(factor.pick);
    if (factor.size == 1) factor.stride = 1;
    if (factor.pick.step == 0) {
      factors_.push_back(repeating_factor(factor.pick.extent));
      factor.pick = {0, 1, factor.pick.first};
    }
    factors_.push_back(std::move(factor));
  }
  while (absorb_a_selection(factors_) || join_two_neighbours(factors_)) continue;
  if (factors_.size() == 1 && is_whole(factors_.front())) factors_.clear();
}

bool Layout::is_permutation() const { return std::ranges::all_of(factors_, is_whole); }

bool Layout::pads() const {
  return std::ranges::any_of(factors_, [](const Factor& factor) {
    return std::ranges::count(factor.pick.positions, ops::View::zero) > 0;
  });
}

Layout Layout::inverse() const {
  Dims extents;
  for (const Factor& factor : factors_) extents.push_back(factor.size);
  std::vector<Pick> picks;
  for (const int axis : source_order(factors_)) picks.push_back({axis, factors_[axis].size});
  return {extents, picks};
}

// Going outwards, this one's result and the next one's source are cut until their axes match one to one.
std::optional<Layout> Layout::then(const Layout& next) const {
  if (is_identity()) return next;
  if (next.is_identity()) return *this;
  Factors own = factors_;
  Factors result = next.factors_;
  std::vector<std::pair<std::int64_t, Factor>> matches;  // by their strides in the next one's source
  Factors single;
  for (std::int64_t stride = 1; !own.empty();) {
    const int extent = own.back().pick.extent;
    if (extent == 1) {
      single.push_back(own.back());
      own.pop_back();
      continue;
    }
    const auto reader =
        std::ranges::find_if(result, [&](const Factor& any) { return any.size > 1 && any.stride == stride; });
    if (reader->size == extent) {
      matches.emplace_back(stride, own.back());
      own.pop_back();
      stride *= extent;
    } else if (!(extent > reader->size
                     ? replace(own, own.size() - 1, split_result(own.back(), reader->size))
                     : replace(result, reader - result.begin(), split_source(*reader, extent)))) {
      return std::nullopt;
    }
  }
  for (Factor& factor : result) {
    const auto match =
        std::ranges::find_if(matches, [&](const auto& any) { return any.first == factor.stride; });
    if (factor.size > 1) factor = chained(match->second, factor.pick);
  }
  result.insert(result.end(), single.begin(), single.end());
  Layout both(std::move(result));
  return both.factors_.size() <= ops::View::most_axes ? std::optional(both) : std::nullopt;
}

ops::View Layout::as_view(const Shape& from, const Shape& to) const {
  Factors factors = is_identity() ? Factors{whole_factor(1, static_cast<int>(from.values()))} : factors_;
  const auto cut = [&](std::int64_t boundary, bool in_source) {
    std::int64_t inside = 1;
    for (std::size_t i = factors.size(); i-- > 0 && factors.size() < ops::View::most_axes;) {
      const Factor& factor = factors[i];
      const std::int64_t stride = in_source ? factor.stride : inside;
      inside *= factor.pick.extent;
      if (boundary <= stride || boundary % stride != 0) continue;
      if (boundary >= (in_source ? stride * factor.size : inside)) continue;
      replace(factors, i, (in_source ? split_source : split_result)(factor, boundary / stride));
      return;
    }
  };
  cut(from.area(), true);
  cut(to.area(), false);
  cut(from.width, true);
  cut(to.width, false);

  ops::View view{to};
  for (const int index : source_order(factors)) {
    factors[index].pick.axis = static_cast<int>(view.source.size());
    view.source.push_back(factors[index].size);
  }
  for (Factor& factor : factors) view.picks.push_back(std::move(factor.pick));
  return view;
}

}  // namespace cnnbench::onnx
