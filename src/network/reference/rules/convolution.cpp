#include <algorithm>
#include <cmath>

#include "network/reference/rules/batch_norm.h"

namespace cnnbench::check {
namespace {

// The positions of a window at which one of its taps falls inside the image, and not on the padding.
struct TapReach {
  int first = 0;
  int end = 0;
};

std::vector<TapReach> reach_of_taps(const WindowAxis& axis, const Patch& image, const Patch& maps) {
  std::vector<TapReach> reaches(axis.size, {maps.left, maps.right()});
  for (int tap = 0; tap < axis.size; ++tap) {
    auto& [first, end] = reaches[tap];
    while (first < end && axis.source(first, tap) < image.left) ++first;
    while (first < end && axis.source(end - 1, tap) >= image.right()) --end;
  }
  return reaches;
}

// One that is smaller than `least` has the rounding error of that.
struct Weight {
  double value;
  double size_squared;

  Weight(double weight, double least)
      : value(weight), size_squared(std::max(weight * weight, least * least)) {}
  [[nodiscard]] Estimate times(const Estimate& term) const {
    return {term.value * value, term.squares * size_squared, term.doubt * value * value};
  }
};

// A convolution slides its filters over an image to make maps. A transposed one is the same with the two
// sides swapped: its input is the maps, and its output the image.
class ConvolutionRule final : public Rule {
 public:
  template <class Op>
  ConvolutionRule(const Network& graph, ValueId value, const Op& op)
      : Rule(graph, value),
        transposed_(node.is<ops::TransposedConvolution>()),
        window_(op.window),
        image_(transposed_ ? node.shape : input_shape()),
        maps_(transposed_ ? input_shape() : node.shape),
        channels_in_group_(image_.channels / op.groups),
        maps_in_group_(maps_.channels / op.groups) {}

  Plane forward(Recomputation& step, int channel) const override {
    const Tensor input{source(), Signal::value};
    return transposed_ ? image_from(step, input, channel) : map_from(step, input, channel);
  }

  Plane backward(Recomputation& step, int /*input*/, int channel) const override {
    const Tensor gradient{self, Signal::gradient};
    return transposed_ ? map_from(step, gradient, channel) : image_from(step, gradient, channel);
  }

  std::vector<ParameterPiece> sample_parameters(const Sampling& sampling) const override {
    std::vector<ParameterPiece> pieces;
    const std::vector<int> members =
        sampling.whole_batch_channels({channels_in_group_, image_.height, image_.width});
    for (const int map : sampling.whole_batch_channels(maps_)) {
      for (const int member : members) {
        const int channel = map / maps_in_group_ * channels_in_group_ + member;
        pieces.push_back({map, channel, filter_offset(map, channel), window_.taps()});
      }
    }
    return pieces;
  }

  Plane parameter_gradient(Recomputation& step, int /*parameter*/,
                           const ParameterPiece& piece) const override {
    const Tensor input{source(), Signal::value};
    const Tensor gradient{self, Signal::gradient};
    Plane sums(window_.taps());
    step.for_each_chunk(Cut::whole_batch, image_.area(), [&](Recomputation& chunk) {
      const Plane map = terms_of(chunk, transposed_ ? input : gradient, piece.channel);
      const Plane image = terms_of(chunk, transposed_ ? gradient : input, piece.other_channel);
      for_each_pixel(chunk, maps_, [&](std::size_t out, int n, int y, int x) {
        // Most of a gradient that came through a max pool is zero.
        if (map[out].squares + map[out].doubt != 0)
          add_window(map[out], &image[n * image_.area()], y, x, sums);
      });
    });
    return sums;
  }

  std::int64_t parameter_terms(Precision precision) const override {
    return rounds_as(precision, maps_.area());
  }

 private:
  // Winograd's transforms magnify the rounding of a sum: twice the plain allowance was seen on an H200.
  [[nodiscard]] std::int64_t rounds_as(Precision precision, std::int64_t terms) const {
    constexpr std::int64_t magnification = 16;
    const bool winograd = precision == Precision::fp32 && window_.rows.size == 3 && window_.columns.size == 3;
    return winograd ? magnification * magnification * terms : terms;
  }

  // fp16 has no full precision under its least normal number. An engine that does not show this node may have
  // put the scale that follows into the filters, and a small one takes more of them down there.
  [[nodiscard]] double least_weight(Recomputation& step, int channel) const {
    constexpr double least_normal = 0x1p-14;
    const CheckedStep& whole = step.whole();
    if (floating_part(whole.config.precision) != Precision::fp16) return 0;
    if (!whole.infers || node.readers.size() != 1 || step.is_shown({self, Signal::value}))
      return least_normal;
    ValueId next = node.readers.front();
    if (whole.network[next].is<ops::Bias>() && whole.network[next].readers.size() == 1)
      next = whole.network[next].readers.front();
    const auto* norm = whole.network[next].as<ops::BatchNorm>();
    if (norm == nullptr && !whole.network[next].is<ops::Scale>()) return least_normal;
    double scale = std::abs(step.parameter(whole.network[next], 0)[channel]);
    if (norm != nullptr) scale /= std::sqrt(batch_moments(step, next, channel).variance + norm->epsilon);
    return scale > 0 && scale < 1 ? least_normal / scale : least_normal;
  }

  [[nodiscard]] std::int64_t filter_offset(int map, int channel) const {
    return (std::int64_t{map} * channels_in_group_ + channel % channels_in_group_) * window_.taps();
  }

  static Plane terms_of(Recomputation& step, Tensor tensor, int channel) {
    Plane plane = step.get(tensor, channel);
    for (Estimate& value : plane) value = value.term();
    return plane;
  }

  void count(Recomputation& step, Tensor operand, int channels, const Patch& maps) const {
    const std::int64_t terms = std::int64_t{channels} * window_.taps();
    step.count_convolution({self, operand.signal}, terms * maps.area(),
                           rounds_as(step.whole().config.precision, terms));
  }

  // Adds `factor` times each pixel under the window at one position.
  void add_window(Estimate factor, const Estimate* pixels, int y, int x, Plane& sums) const {
    for (int r = 0; r < window_.rows.size; ++r) {
      const int row = window_.rows.source(y, r);
      if (row < 0 || row >= image_.height) continue;
      for (int s = 0; s < window_.columns.size; ++s) {
        const int column = window_.columns.source(x, s);
        if (column >= 0 && column < image_.width) {
          sums[r * window_.columns.size + s] += factor * pixels[row * image_.width + column];
        }
      }
    }
  }

  // Calls `visit(tap, place in a map, place in the image, count)` for each run along a row that one tap
  // joins.
  template <class Visit>
  void for_each_run(const Recomputation& step, const Patch& image, const Patch& maps,
                    const std::vector<TapReach>& columns, Visit visit) const {
    for (std::int64_t n = 0; n < step.images(); ++n) {
      for (int y = maps.top; y < maps.bottom(); ++y) {
        for (int r = 0; r < window_.rows.size; ++r) {
          const int row = window_.rows.source(y, r);
          if (row < image.top || row >= image.bottom()) continue;
          for (int s = 0; s < window_.columns.size; ++s) {
            const auto [first, end] = columns[s];
            visit(r * window_.columns.size + s, maps.place(n, y, first),
                  image.place(n, row, window_.columns.source(first, s)), end - first);
          }
        }
      }
    }
  }

  [[nodiscard]] Plane map_from(Recomputation& step, Tensor image, int map) const {
    const Patch own = step.patch_of(maps_);
    const Patch under = own == Patch::whole(maps_) ? Patch::whole(image_) : window_.reach(own, image_);
    const std::vector<TapReach> columns = reach_of_taps(window_.columns, under, own);
    Recomputation inputs = step.within(under, image_);
    count(step, image, channels_in_group_, own);
    const std::int64_t stride = window_.columns.stride;
    const int first = map / maps_in_group_ * channels_in_group_;
    const double least = least_weight(step, map);
    Plane sums = step.zeros(maps_);
    for (int channel = first; channel < first + channels_in_group_; ++channel) {
      const Plane pixels = terms_of(inputs, image, channel);
      const std::span<const float> filter = step.parameter(node, 0).subspan(filter_offset(map, channel));
      for_each_run(step, under, own, columns, [&](int tap, std::int64_t out, std::int64_t in, int count) {
        const Weight weight(filter[tap], least);
        for (int i = 0; i < count; ++i) sums[out + i] += weight.times(pixels[in + i * stride]);
      });
    }
    return sums;
  }

  [[nodiscard]] Plane image_from(Recomputation& step, Tensor maps, int channel) const {
    const Patch own = step.patch_of(image_);
    const Patch over = own == Patch::whole(image_) ? Patch::whole(maps_) : window_.readers(own, maps_);
    const std::vector<TapReach> columns = reach_of_taps(window_.columns, own, over);
    Recomputation inputs = step.within(over, maps_);
    count(step, maps, maps_in_group_, over);
    const std::int64_t stride = window_.columns.stride;
    const int first = channel / channels_in_group_ * maps_in_group_;
    const double least = least_weight(step, channel);
    Plane sums = step.zeros(image_);
    for (int map = first; map < first + maps_in_group_; ++map) {
      const Plane values = terms_of(inputs, maps, map);
      const std::span<const float> filter = step.parameter(node, 0).subspan(filter_offset(map, channel));
      for_each_run(step, own, over, columns, [&](int tap, std::int64_t out, std::int64_t in, int count) {
        const Weight weight(filter[tap], least);
        for (int i = 0; i < count; ++i) sums[in + i * stride] += weight.times(values[out + i]);
      });
    }
    return sums;
  }

  bool transposed_;
  Window window_;
  Shape image_;
  Shape maps_;
  int channels_in_group_;
  int maps_in_group_;
};

}  // namespace

std::unique_ptr<Rule> make_rule(const ops::Convolution& op, const Network& network, ValueId value) {
  return std::make_unique<ConvolutionRule>(network, value, op);
}

std::unique_ptr<Rule> make_rule(const ops::TransposedConvolution& op, const Network& network, ValueId value) {
  return std::make_unique<ConvolutionRule>(network, value, op);
}

}  // namespace cnnbench::check
