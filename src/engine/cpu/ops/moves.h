// The operators that move values about, or repeat them for each image.
#pragma once

#include <algorithm>

#include "engine/cpu/call.h"
#include "network/graph/view_runs.h"

namespace cnnbench::cpu {

// Calls `visit(index in the output, index in the input)` for each value that has a source. Where values add
// to their sources, one thread takes all of an image.
template <class Real, class Visit>
void for_each_move(const ops::View& op, const Call<Real>& call, bool sums_overlap, Visit visit) {
  constexpr std::int64_t values_in_a_task = 1 << 16;
  const std::int64_t values = op.output.values();
  const auto parts = static_cast<int>(sums_overlap ? 1 : values / values_in_a_task + 1);
  share_out(call.output, call.images() * parts, [&](std::int64_t task) {
    const std::int64_t image = task / parts;
    const std::int64_t part = task % parts;
    for_each_run(op, values * part / parts, values * (part + 1) / parts, [&](const ViewRun& run) {
      const std::int64_t out = image * values + run.place;
      const std::int64_t in = image * call.input().shape.values() + run.source;
      for (std::int64_t i = 0; i < run.count; ++i) visit(out + i, in + i * run.step);
    });
  });
}

template <class Real>
void forward(const ops::View& op, Call<Real>& call) {
  std::ranges::fill(call.output.values, 0);
  for_each_move(op, call, /*sums_overlap=*/false, [&](std::int64_t out, std::int64_t in) {
    call.output.values[out] = call.input().values[in];
  });
}

template <class Real>
void backward(const ops::View& op, Call<Real>& call) {
  Planes<Real>& dinput = *call.dinputs.front();
  dinput.clear(call.images(), call.input().shape);
  for_each_move(op, call, /*sums_overlap=*/true,
                [&](std::int64_t out, std::int64_t in) { dinput.values[in] += call.doutput.values[out]; });
}

// Calls `visit(place in the output's plane, place in the input's, weight)`.
template <class Visit>
void for_each_tap(const ops::Resample& op, std::size_t input_width, Visit visit) {
  for (std::size_t y = 0; y < op.rows.size(); ++y) {
    for (const ops::Resample::Tap& row : op.rows[y]) {
      for (std::size_t x = 0; x < op.columns.size(); ++x) {
        for (const ops::Resample::Tap& column : op.columns[x]) {
          visit(y * op.columns.size() + x, row.source * input_width + column.source,
                double{row.weight} * column.weight);
        }
      }
    }
  }
}

template <class Real>
void forward(const ops::Resample& op, Call<Real>& call) {
  for_each_plane(call.output, [&](int n, int c) {
    const std::span<const Real> input = call.input().plane(n, c);
    const std::span<Real> output = call.output.plane(n, c);
    std::ranges::fill(output, 0);
    for_each_tap(op, call.input().shape.width, [&](std::size_t out, std::size_t in, double weight) {
      output[out] += static_cast<Real>(weight) * input[in];
    });
  });
}

template <class Real>
void backward(const ops::Resample& op, Call<Real>& call) {
  Planes<Real>& dinput = *call.dinputs.front();
  dinput.clear(call.images(), call.input().shape);
  for_each_plane(dinput, [&](int n, int c) {
    const std::span<const Real> gradient = call.doutput.plane(n, c);
    const std::span<Real> sums = dinput.plane(n, c);
    for_each_tap(op, dinput.shape.width, [&](std::size_t out, std::size_t in, double weight) {
      sums[in] += static_cast<Real>(weight) * gradient[out];
    });
  });
}

template <class Real>
void forward(const ops::Constant& /*op*/, Call<Real>& call) {
  for (int image = 0; image < call.images(); ++image)
    std::ranges::copy(call.parameters[0], call.output.plane(image, 0).data());
}

template <class Real>
void backward(const ops::Constant& op, Call<Real>& call) {
  for (std::size_t i = 0; i < call.doutput.values.size(); ++i)
    call.dparameters[0][i % op.shape.values()] += call.doutput.values[i];
}

}  // namespace cnnbench::cpu
