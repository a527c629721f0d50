// The operators that look values up by position. Exporters use them to build masks and tables from constants.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "network/onnx/algebra.h"
#include "network/onnx/converters.h"

namespace cnnbench::onnx {
namespace {

// The places in the first input that the second names, and the shape that they make.
struct Lookup {
  Dims places;
  Dims dims;
};

Lookup by_elements(Use& use) {
  const Dims& data = use.constant(0).dims;
  const int axis = axis_in(use.integer("axis", 0), use.input().rank());
  Lookup lookup{use.integers(1), use.constant(1).dims};
  require(lookup.dims.size() == data.size(), "its indices need as many axes as its input");
  for (std::int64_t i = 0; i < std::ssize(lookup.places); ++i) {
    Dims position = position_of(i, lookup.dims);
    position[axis] = lookup.places[i];
    lookup.places[i] = place_of(position, data);
  }
  return lookup;
}

Lookup by_tuples(Use& use) {
  const Dims& data = use.constant(0).dims;
  Lookup lookup{{}, use.constant(1).dims};
  const Dims indices = use.integers(1);
  const std::int64_t shared = use.integer("batch_dims", 0);
  const std::int64_t length = lookup.dims.empty() ? 0 : lookup.dims.back();
  require(shared >= 0 && shared < std::ssize(lookup.dims) && length > 0 &&
              shared + length <= std::ssize(data) &&
              std::equal(data.begin(), data.begin() + shared, lookup.dims.begin()),
          "its indices do not match its input's axes");
  lookup.dims.pop_back();
  const Dims tuples = lookup.dims;
  lookup.dims.insert(lookup.dims.end(), data.begin() + shared + length, data.end());
  use.draft.spend(2 * count_of(lookup.dims));
  const std::int64_t inside = count_of({data.begin() + shared + length, data.end()});
  for (std::int64_t first = 0; first < std::ssize(indices); first += length) {
    Dims position = position_of(first / length, tuples);
    position.resize(shared);
    position.insert(position.end(), indices.begin() + first, indices.begin() + first + length);
    const std::int64_t start = place_of(position, data);
    for (std::int64_t i = 0; i < inside; ++i) lookup.places.push_back(start + i);
  }
  return lookup;
}

Converter gather_by(Lookup (*look_up)(Use&)) {
  return {[=](Use& use) {
            const Lookup lookup = look_up(use);
            Numbers found{use.constant(0).integral};
            for (const std::int64_t place : lookup.places)
              found.push_back((*use.constant(0).constant)[place]);
            return constant_of(lookup.dims, std::move(found));
          },
          Converter::only_constants};
}

Converter scatter_by(Lookup (*look_up)(Use&)) {
  return {[=](Use& use) {
            constexpr std::array joins{BinaryOperator::add, BinaryOperator::multiply, BinaryOperator::maximum,
                                       BinaryOperator::minimum};
            const int reduction = use.choice("reduction", {"none", "add", "mul", "max", "min"});
            const Lookup lookup = look_up(use);
            require(use.constant(2).dims == lookup.dims, "its updates do not match its indices");
            use.draft.spend(2 * count_of(use.constant(0).dims));
            Numbers result = *use.constant(0).constant;
            for (std::size_t i = 0; i < lookup.places.size(); ++i) {
              const double update = (*use.constant(2).constant)[i];
              result.set(lookup.places[i],
                         reduction == 0
                             ? update
                             : kernels::combine(joins.at(reduction - 1), result[lookup.places[i]], update));
            }
            return constant_of(use.constant(0).dims, std::move(result));
          },
          Converter::only_constants};
}

// A matrix of ones where `holds(column - row)`, and otherwise zeros.
Tensor band(Draft& draft, const Dims& dims, bool integral, const std::function<bool(std::int64_t)>& holds) {
  require(dims.size() >= 2, "its input must be a matrix");
  const Dims matrix(dims.end() - 2, dims.end());
  draft.spend(2 * count_of(matrix));
  Numbers numbers{integral};
  for (std::int64_t place = 0; place < count_of(matrix); ++place)
    numbers.push_back(holds(place % matrix[1] - place / matrix[1]) ? 1 : 0);
  return constant_of(matrix, std::move(numbers));
}

Tensor convert_trilu(Use& use) {
  const double diagonal = use.has(1) ? use.number(1) : 0;
  const double side = use.flag("upper", true) ? 1 : -1;
  const Tensor kept = band(use.draft, use.input().dims, true, [=](std::int64_t above) {
    return side * (static_cast<double>(above) - diagonal) >= 0;
  });
  return combined(use.draft, BinaryOperator::where, use.constant(0), kept);
}

Tensor convert_eye(Use& use) {
  const std::int64_t diagonal = use.integer("k", 0);
  const bool integral = !is_real_type(use.integer("dtype", use.constant(0).integral ? i64 : f32));
  return band(use.draft, use.constant(0).dims, integral,
              [=](std::int64_t above) { return above == diagonal; });
}

Tensor convert_non_zero(Use& use) {
  const Tensor& x = use.constant(0);
  use.draft.spend(2 * count_of(x.dims) * x.rank());
  Dims positions;
  for (std::int64_t place = 0; place < std::ssize(*x.constant); ++place) {
    if ((*x.constant)[place] != 0)
      std::ranges::copy(position_of(place, x.dims), std::back_inserter(positions));
  }
  const Dims dims{std::ssize(positions) / std::max(x.rank(), 1), x.rank()};
  return transposed(use.draft, reshaped(integers_of(std::move(positions)), dims), {1, 0});
}

// The first `count` positions along an axis, when they are sorted by their values. Ties keep their order.
Tensor ranked_positions(Use& use, int axis, std::int64_t count, bool largest, bool last_first) {
  const Tensor& x = use.constant(0);
  Axes order = other_axes(x, {axis});
  order.push_back(axis);
  const Tensor rows = transposed(use.draft, x, order);
  const std::int64_t extent = x.dims[axis];
  require(count > 0 && count <= extent, fmt::format("it cannot pick {} of {} values", count, extent));
  use.draft.spend(4 * count_of(x.dims));
  Dims chosen;
  for (std::int64_t first = 0; first < count_of(x.dims); first += extent) {
    Dims positions(extent);
    std::iota(positions.begin(), positions.end(), 0);
    if (last_first) std::ranges::reverse(positions);
    std::ranges::stable_sort(
        positions, {}, [&](std::int64_t i) { return (largest ? -1 : 1) * (*rows.constant)[first + i]; });
    chosen.insert(chosen.end(), positions.begin(), positions.begin() + count);
  }
  Dims dims = rows.dims;
  dims.back() = count;
  return transposed_back(use.draft, reshaped(integers_of(std::move(chosen)), dims), order);
}

Converter position_of_extreme(bool largest) {
  return {[=](Use& use) {
            const int axis = axis_in(use.integer("axis", 0), use.input().rank());
            Tensor positions = ranked_positions(use, axis, 1, largest, use.flag("select_last_index"));
            if (!use.flag("keepdims", true)) positions.dims.erase(positions.dims.begin() + axis);
            return positions;
          },
          Converter::only_constants};
}

Tensor convert_one_hot(Use& use) {
  const Tensor& indices = use.constant(0);
  const Numbers& off_and_on = *use.constant(2).constant;
  require(use.number(1) >= 1 && use.number(1) <= most_values, "its depth is out of range");
  require(off_and_on.size() == 2, "it needs two values, for off and on");
  const auto depth = static_cast<std::int64_t>(use.number(1));
  const int axis = axis_in(use.integer("axis", -1), indices.rank() + 1);
  Dims dims = indices.dims;
  dims.insert(dims.begin() + axis, depth);
  use.draft.spend(2 * count_of(dims));
  Numbers values{off_and_on.integral};
  for (std::int64_t place = 0; place < count_of(dims); ++place) {
    Dims position = position_of(place, dims);
    const std::int64_t own = position[axis];
    position.erase(position.begin() + axis);
    const double index = std::trunc((*indices.constant)[place_of(position, indices.dims)]);
    // A negative index counts from the end, from opset 11 on.
    const bool is_on = index == static_cast<double>(index < 0 && use.opset >= 11 ? own - depth : own);
    values.push_back(off_and_on[is_on ? 1 : 0]);
  }
  return constant_of(dims, std::move(values));
}

Tensor flat_unless_along_an_axis(const Use& use) {
  return use.find("axis") != nullptr ? use.constant(0)
                                     : reshaped(use.constant(0), {count_of(use.input().dims)});
}

Tensor convert_compress(Use& use) {
  const Tensor x = flat_unless_along_an_axis(use);
  const int axis = axis_in(use.integer("axis", 0), x.rank());
  const Dims condition = use.integers(1);
  require(std::ssize(condition) <= x.dims[axis], "its condition is longer than its axis");
  use.draft.spend(2 * count_of(x.dims));
  Numbers kept{x.integral};
  for (std::int64_t place = 0; place < count_of(x.dims); ++place) {
    const std::int64_t index = position_of(place, x.dims)[axis];
    if (index < std::ssize(condition) && condition[index] != 0) kept.push_back((*x.constant)[place]);
  }
  Dims dims = x.dims;
  dims[axis] = std::ssize(condition) - std::ranges::count(condition, 0);
  return constant_of(dims, std::move(kept));
}

Tensor convert_top_k(Use& use) {
  use.allow({"sorted"});  // if it is 0, any order will do
  const int axis = axis_in(use.integer("axis", -1), use.input().rank());
  const Dims count = use.integers(1, "k");
  require(count.size() == 1, "it needs one k");
  const Tensor positions = ranked_positions(use, axis, count.front(), use.flag("largest", true), false);
  Numbers values{use.input().integral};
  for (std::int64_t i = 0; i < std::ssize(*positions.constant); ++i) {
    Dims position = position_of(i, positions.dims);
    position[axis] = positions.constant->integers[i];
    values.push_back((*use.input().constant)[place_of(position, use.input().dims)]);
  }
  use.later_outputs = {positions};
  return constant_of(positions.dims, std::move(values));
}

// Before opset 13 it takes in all the later axes too.
Tensor convert_hardmax(Use& use) {
  const Tensor& x = use.constant(0);
  const int axis = axis_in(use.integer("axis", use.opset < 13 ? 1 : -1), x.rank());
  const auto end = use.opset < 13 ? x.dims.end() : x.dims.begin() + axis + 1;
  const Dims merged{count_of({x.dims.begin(), x.dims.begin() + axis}), count_of({x.dims.begin() + axis, end}),
                    count_of({end, x.dims.end()})};
  const Tensor places = applied(use, "ArgMax", {reshaped(x, merged)}, {{"axis", {{1}}}, {"keepdims", {{0}}}});
  const Tensor off_and_on = constant_of({2}, {.reals = {0, 1}});
  return reshaped(applied(use, "OneHot", {places, integer_of(merged[1]), off_and_on}, {{"axis", {{1}}}}),
                  x.dims);
}

Tensor convert_reverse_sequence(Use& use) {
  const Tensor& x = use.constant(0);
  const int batch = axis_in(use.integer("batch_axis", 1), x.rank());
  const int time = axis_in(use.integer("time_axis", 0), x.rank());
  const Dims lengths = use.integers(1);
  require(batch != time && std::ssize(lengths) == x.dims[batch], "it needs a length for each sequence");
  use.draft.spend(2 * count_of(x.dims));
  Numbers values{x.integral};
  for (std::int64_t place = 0; place < std::ssize(*x.constant); ++place) {
    Dims position = position_of(place, x.dims);
    const std::int64_t length = lengths[position[batch]];
    if (position[time] < length) position[time] = length - 1 - position[time];
    values.push_back((*x.constant)[place_of(position, x.dims)]);
  }
  return constant_of(x.dims, std::move(values));
}

Tensor convert_unique(Use& use) {
  const Tensor x = flat_unless_along_an_axis(use);
  const int axis = axis_in(use.integer("axis", 0), x.rank());
  Axes order = other_axes(x, {axis});
  const std::int64_t length = count_of(dims_along(x.dims, order));
  order.insert(order.begin(), axis);
  const Tensor slices = transposed(use.draft, x, order);
  use.draft.spend(x.dims[axis] * (32 + 2 * length));
  std::map<std::vector<double>, Dims> places_of_each;
  for (std::int64_t place = 0; place < x.dims[axis]; ++place) {
    std::vector<double> slice(length);
    for (std::int64_t i = 0; i < length; ++i) slice[i] = (*slices.constant)[place * length + i];
    require(std::ranges::none_of(slice, [](double value) { return std::isnan(value); }),
            "its input holds a value that is not a number");
    places_of_each[slice].push_back(place);
  }
  std::vector<Dims> groups;
  for (auto& [slice, places] : places_of_each) groups.push_back(std::move(places));
  if (!use.flag("sorted", true)) std::ranges::sort(groups);
  Dims firsts;
  Dims inverse(x.dims[axis]);
  Dims counts;
  for (const Dims& places : groups) {
    for (const std::int64_t place : places) inverse[place] = std::ssize(firsts);
    firsts.push_back(places.front());
    counts.push_back(std::ssize(places));
  }
  use.later_outputs = {integers_of(firsts), integers_of(inverse), integers_of(counts)};
  return applied(use, "Gather", {x, integers_of(firsts)}, {{"axis", {{axis}}}});
}

}  // namespace

void add_indexing(Converters& all) {
  all["GatherElements"] = gather_by(by_elements);
  all["GatherND"] = gather_by(by_tuples);
  all["Scatter"] = all["ScatterElements"] = scatter_by(by_elements);
  all["ScatterND"] = scatter_by(by_tuples);
  all["Trilu"] = {convert_trilu, Converter::only_constants};
  all["EyeLike"] = {convert_eye, Converter::only_constants};
  all["NonZero"] = {convert_non_zero, Converter::only_constants};
  all["OneHot"] = {convert_one_hot, Converter::only_constants};
  all["Compress"] = {convert_compress, Converter::only_constants};
  all["Hardmax"] = {convert_hardmax, Converter::only_constants};
  all["ReverseSequence"] = {convert_reverse_sequence, Converter::only_constants};
  all["Unique"] = {convert_unique, Converter::only_constants};
  all["ArgMax"] = position_of_extreme(true);
  all["ArgMin"] = position_of_extreme(false);
  all["TopK"] = {convert_top_k, Converter::only_constants};
}

}  // namespace cnnbench::onnx
