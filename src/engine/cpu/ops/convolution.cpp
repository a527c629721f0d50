#include "engine/cpu/ops/convolution.h"

#include <Eigen/Core>
#include <algorithm>
#include <vector>

#include "engine/cpu/ops/matrix_product.h"

namespace cnnbench::cpu {
namespace {

template <class Real>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// What one matrix product covers: one group of channels, with a column to each position in some images.
struct Tile {
  int first = 0;
  int images = 0;
  int group = 0;
  Patch positions;  // whole rows of the maps
};

// A convolution slides its filters over an image to make maps. A transposed one is the same with the two
// sides swapped: its input is the maps, and its output the image.
template <class Real>
class Filters {
 public:
  template <class Op>
  Filters(const Op& op, const Call<Real>& call, const Shape& image, const Shape& maps)
      : window_(op.window),
        groups_(op.groups),
        images_(call.images()),
        image_(image),
        maps_(maps),
        rows_(maps.channels / groups_),
        columns_(image.channels / groups_ * window_.taps()),
        weights_(call.parameters[0].data(), maps.channels, columns_) {}

  void make_maps(const Planes<Real>& image, Planes<Real>& maps) const {
    for_each_tile(/*sums_overlap=*/false, [&](std::int64_t /*lane*/, Tile tile) {
      const Matrix<Real> unfolded = unfold(tile, image);
      Matrix<Real> result(rows_, unfolded.cols());
      multiply<Real>(
          {rows_, columns_, unfolded.cols(), of_group(tile).data(), unfolded.data(), result.data()});
      for_each_map(tile, maps, result,
                   [&](Real* row, Real* plane) { std::copy_n(row, tile.positions.area(), plane); });
    });
  }

  // With `image`, adds to `dweights`. With `spread`, sets that to the maps spread back over the image.
  void reverse(const Planes<Real>& maps, const Planes<Real>* image, std::span<Real> dweights,
               Planes<Real>* spread) const {
    if (spread != nullptr) spread->clear(images_, image_);
    std::vector<Matrix<Real>> lane_sums(most_lanes);
    for_each_tile(/*sums_overlap=*/true, [&](std::int64_t lane, Tile tile) {
      Matrix<Real> factors(rows_, tile.images * tile.positions.area());
      for_each_map(tile, maps, factors,
                   [&](Real* row, const Real* plane) { std::copy_n(plane, tile.positions.area(), row); });
      if (image != nullptr) {
        if (lane_sums[lane].size() == 0) lane_sums[lane].setZero(weights_.rows(), columns_);
        lane_sums[lane].middleRows(tile.group * rows_, rows_).noalias() +=
            factors * unfold(tile, *image).transpose();
      }
      if (spread == nullptr) return;
      Matrix<Real> unfolded = of_group(tile).transpose() * factors;
      for_each_unfolded(tile, *spread, unfolded, [](Real entry, Real& pixel) { pixel += entry; });
    });
    for (const Matrix<Real>& sum : lane_sums) {
      std::transform(sum.data(), sum.data() + sum.size(), dweights.begin(), dweights.begin(), std::plus<>());
    }
  }

 private:
  // The batch is split the same way on any number of cores, so that sums come out the same.
  static constexpr int most_lanes = 32;

  [[nodiscard]] Eigen::Map<const Matrix<Real>> of_group(Tile tile) const {
    return {weights_.row(tile.group * rows_).data(), rows_, columns_};
  }

  // A large image is cut into bands of rows. Where their sums overlap, one thread takes all of an image.
  template <class Work>
  void for_each_tile(bool sums_overlap, Work work) const {
    constexpr std::int64_t columns_in_cache = 256;
    constexpr int least_tiles = 8;
    const std::int64_t wanted =
        std::min<std::int64_t>(columns_in_cache / maps_.area(), images_ / least_tiles);
    const auto each = static_cast<int>(std::max<std::int64_t>(wanted, 1));
    const int tiles = (images_ + each - 1) / each;
    constexpr int unfolded_in_cache = 1 << 17;
    const int band = std::max(std::max<int>(unfolded_in_cache / columns_, columns_in_cache) / maps_.width, 1);
    const int bands = (maps_.height + band - 1) / band;
    const int together = sums_overlap ? bands : 1;
    const int tasks = tiles * bands / together;
    const int lanes = std::min(tasks, most_lanes);
    parallel_for(lanes, [&](std::int64_t lane) {
      for (auto task = static_cast<int>(lane); task < tasks; task += lanes) {
        for (int index = task * together; index < (task + 1) * together; ++index) {
          const int first = index / bands * each;
          const int top = index % bands * band;
          const Patch positions{top, 0, std::min(band, maps_.height - top), maps_.width};
          for (int group = 0; group < groups_; ++group)
            work(lane, Tile{first, std::min(each, images_ - first), group, positions});
        }
      }
    });
  }

  // Calls `visit(a row's part for one image, that image's map)`.
  template <class Maps, class Visit>
  void for_each_map(Tile tile, Maps& maps, Matrix<Real>& matrix, Visit visit) const {
    for (int image = 0; image < tile.images; ++image) {
      for (int row = 0; row < rows_; ++row) {
        visit(&matrix(row, image * tile.positions.area()),
              &maps.plane(tile.first + image, tile.group * rows_ + row)[tile.positions.top * maps_.width]);
      }
    }
  }

  // Calls `visit(entry, pixel)` for each entry of the unfolded matrix that does not lie on padding. The
  // matrix has a row to each weight of a filter.
  template <class Pixels, class Visit>
  void for_each_unfolded(Tile tile, Pixels& image, Matrix<Real>& unfolded, Visit visit) const {
    const int stride = window_.columns.stride;
    for (int row = 0; row < columns_; ++row) {
      const int channel = (tile.group * columns_ + row) / window_.taps();
      const int top = window_.rows.source(0, row % window_.taps() / window_.columns.size);
      const int left = window_.columns.source(0, row % window_.columns.size);
      const int first_x = left < 0 ? (stride - 1 - left) / stride : 0;
      const int end_x = std::min(maps_.width, (image_.width - left + stride - 1) / stride);
      for (int n = 0; n < tile.images; ++n) {
        const auto pixels = image.plane(tile.first + n, channel);
        for (int y = tile.positions.top; y < tile.positions.bottom(); ++y) {
          const int image_y = y * window_.rows.stride + top;
          if (image_y < 0 || image_y >= image_.height) continue;
          Real* entries = &unfolded(row, tile.positions.place(n, y, 0));
          const int origin = image_y * image_.width + left;
          for (int x = first_x; x < end_x; ++x) visit(entries[x], pixels[origin + x * stride]);
        }
      }
    }
  }

  [[nodiscard]] Matrix<Real> unfold(Tile tile, const Planes<Real>& image) const {
    Matrix<Real> unfolded = Matrix<Real>::Zero(columns_, tile.images * tile.positions.area());
    for_each_unfolded(tile, image, unfolded, [](Real& entry, Real pixel) { entry = pixel; });
    return unfolded;
  }

  Window window_;
  int groups_;
  int images_;
  Shape image_;
  Shape maps_;
  int rows_;  // of one group's weights
  int columns_;
  Eigen::Map<const Matrix<Real>> weights_;
};

}  // namespace

template <class Real>
void forward(const ops::Convolution& op, Call<Real>& call) {
  Filters<Real>(op, call, call.input().shape, call.node->shape).make_maps(call.input(), call.output);
}

template <class Real>
void backward(const ops::Convolution& op, Call<Real>& call) {
  Filters<Real>(op, call, call.input().shape, call.node->shape)
      .reverse(call.doutput, &call.input(), call.dparameters[0], call.dinputs[0]);
}

template <class Real>
void forward(const ops::TransposedConvolution& op, Call<Real>& call) {
  Filters<Real>(op, call, call.node->shape, call.input().shape)
      .reverse(call.input(), nullptr, {}, &call.output);
}

template <class Real>
void backward(const ops::TransposedConvolution& op, Call<Real>& call) {
  const Filters<Real> filters(op, call, call.node->shape, call.input().shape);
  filters.reverse(call.input(), &call.doutput, call.dparameters[0], nullptr);
  if (call.dinputs[0] == nullptr) return;
  call.dinputs[0]->resize(call.images(), call.input().shape);
  filters.make_maps(call.doutput, *call.dinputs[0]);
}

template void forward(const ops::Convolution&, Call<float>&);
template void forward(const ops::Convolution&, Call<double>&);
template void backward(const ops::Convolution&, Call<float>&);
template void backward(const ops::Convolution&, Call<double>&);
template void forward(const ops::TransposedConvolution&, Call<float>&);
template void forward(const ops::TransposedConvolution&, Call<double>&);
template void backward(const ops::TransposedConvolution&, Call<float>&);
template void backward(const ops::TransposedConvolution&, Call<double>&);

}  // namespace cnnbench::cpu
