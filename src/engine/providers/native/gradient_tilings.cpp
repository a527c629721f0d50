#include "engine/providers/native/gradient_tilings.h"

#include <cmath>
#include <map>
#include <span>

#include "engine/providers/native/native.h"

namespace cnnbench::providers::native {
namespace {

using gemm::GradientLayout;
using gemm::GradientTiling;

class GradientSearch {
 public:
  GradientSearch(const gemm::Problem& problem, const NativeTarget& target)
      : problem_(problem), target_(target) {}

  void add_with_loads(GradientTiling tiling) {
    for (const int warps : {4, 8}) {
      for (tiling.row_warps = 1; tiling.row_warps <= warps; tiling.row_warps *= 2) {
        tiling.column_warps = warps / tiling.row_warps;
        for (const int pixels : {16, 32, 64}) {
          tiling.width = pixels;
          for (tiling.pipeline = 2; tiling.pipeline <= 4; ++tiling.pipeline) add(tiling);
        }
      }
    }
  }

  void add_with_tma(GradientTiling tiling) {
    const int channels = problem_.channels / problem_.groups * tiling.merged_groups;
    for (const int box_channels : {16, 32, 64}) {
      const int boxes = 8 * tiling.warp.products / box_channels;
      const bool is_narrower_than_need_be =
          box_channels < std::min(channels, problem_.taps() > 1 ? 256 / problem_.columns.size / 2 : 64);
      if (boxes * box_channels != 8 * tiling.warp.products || boxes < problem_.columns.size ||
          is_narrower_than_need_be)
        continue;
      tiling.box_channels = box_channels;
      for (const int row_groups : {1, 2, 4}) {
        for (const int column_groups : std::set{1, problem_.rows.size}) {
          tiling.row_warps = gemm::group_warps * row_groups;
          tiling.column_warps = column_groups;
          add_boxes(tiling);
        }
      }
    }
  }

  // Each kind of tile keeps its best, and timing decides.
  [[nodiscard]] std::vector<GradientTiling> shortlist(std::size_t most) {
    std::vector<std::pair<double, GradientTiling>> sorted;
    for (const auto& [kind, estimate] : best_) sorted.push_back(estimate);
    std::ranges::stable_sort(sorted, {}, [](const auto& estimate) { return estimate.first; });
    std::vector<GradientTiling> tilings;
    for (const auto& [cycles, tiling] : sorted) {
      if (tilings.size() < most && cycles < 1.6 * sorted.front().first) tilings.push_back(tiling);
    }
    best_.clear();
    return tilings;
  }

 private:
  void add_boxes(GradientTiling tiling) {
    const auto add_rings = [&](int width, int height, int images) {
      std::tie(tiling.width, tiling.height, tiling.images) = std::tuple(width, height, images);
      tiling.pipeline = 2;
      const GradientLayout layout(problem_, tiling);
      if (tiling.pixels() % gemm::gradient_stage_pixels != 0 ||
          tiling.pixels() > gemm::most_gradient_stage_pixels || tiling.pixels() < 32 ||
          layout.input_planes > gemm::most_planes ||
          std::max(layout.patch_width * problem_.columns.stride, layout.patch_height * problem_.rows.stride) >
              gemm::longest_box)
        return;
      for (const int pipeline : {3, 4, 6}) {
        tiling.pipeline = pipeline;
        add(tiling);
      }
    };
    if (problem_.is_pointwise()) {
      for (const int width : {32, 64, 128, 256}) add_rings(width, 1, 1);
      return;
    }
    const int rows = problem_.rows.positions;
    for (int width = 8; width <= 32 && width < problem_.columns.positions + 8; width *= 2) {
      for (const int height :
           std::set{balanced_part(rows, 4), balanced_part(rows, 8), balanced_part(rows, 16), 4, 8}) {
        for (const int images : {1, 2, 4}) add_rings(width, height, images);
      }
    }
  }

  static int balanced_part(int whole, int most) { return parts_of(whole, parts_of(whole, most)); }

  void add(GradientTiling tiling) {
    const kernels::BlockShape block = block_of(problem_, tiling, target_);
    const int residents = resident_blocks(block, target_.card, target_.shared_limit);
    if (residents == 0 || (tiling.warp.loop != gemm::MainLoop::wgmma && wave(block, target_) == 0)) return;
    const GradientLayout layout(problem_, tiling);
    const int at_once = residents * target_.card.count;
    // Whole waves, or a block on each multiprocessor.
    for (const int blocks : {target_.card.count, at_once, 2 * at_once, 3 * at_once, 4 * at_once}) {
      tiling.splits = std::clamp(blocks / layout.tiles(), 1, layout.stages);
      const std::pair estimate{cycles(tiling, layout, residents), tiling};
      const std::array kind{tiling.warp.fragments, tiling.warp.products, tiling.row_warps,
                            tiling.column_warps, tiling.merged_groups};
      auto& kept = best_.try_emplace(kind, estimate).first->second;
      if (estimate.first < kept.first) kept = estimate;
    }
  }

  // A rough time for the busiest multiprocessor.
  [[nodiscard]] double cycles(const GradientTiling& tiling, const GradientLayout& layout,
                              int residents) const {
    const gemm::WarpTile& warp = tiling.warp;
    const int blocks = parts_of(layout.tiles() * tiling.splits, target_.card.count);
    const double pixels = tiling.pixels();
    constexpr double bytes_in_a_cycle = 40;

    // These are for one stage.
    double multiplying =
        pixels * layout.tile_filters * layout.tile_columns / peak_of(warp.loop, problem_, target_);
    const double copies = layout.stage_bytes / 16.0;
    double waiting = 150;
    if (warp.loop == gemm::MainLoop::wgmma) {
      multiplying *= std::max(1.0, (8.0 + warp.products) / (2 * warp.products)) *
                     (tiling.warps() * residents > 4 ? 1 : 1.2);
    } else if (warp.loop == gemm::MainLoop::fma) {
      multiplying =
          multiplying * (1 + 0.5 / warp.fragments + 0.5 / warp.products) + copies / 12 + 15 * tiling.warps();
    } else {
      const double fragment_loads =
          tiling.warps() * pixels / problem_.lanes() * (2 * warp.fragments + warp.products);
      multiplying = std::hypot(multiplying, fragment_loads + copies / 8, copies / 12);
      waiting = 300;
    }
    const double stage = std::hypot(multiplying, layout.stage_bytes / bytes_in_a_cycle);
    const double alone = std::max(stage + waiting, (900 + stage) / (tiling.pipeline - 1));
    const int stages = parts_of(layout.stages, tiling.splits);
    const double storing = 4.0 * layout.tile_filters * layout.tile_columns / bytes_in_a_cycle;
    const double together = blocks * stages * stage;
    const double by_waits = parts_of(blocks, residents) * (1500 + stages * alone);
    return 5000 + std::max(together, by_waits) + 0.1 * std::min(together, by_waits) + 3 * blocks * storing;
  }

  const gemm::Problem& problem_;
  const NativeTarget& target_;
  std::map<std::array<int, 5>, std::pair<double, GradientTiling>> best_;
};

}  // namespace

kernels::BlockShape block_of(const gemm::Problem& problem, const GradientTiling& tiling,
                             const NativeTarget& target) {
  constexpr int granule = 128;
  return {tiling.threads(), parts_of(GradientLayout(problem, tiling).shared_bytes, granule) * granule,
          gemm::gradient_threads(tiling.warp, target.card.architecture)};
}

std::vector<GradientTiling> gradient_tilings(const gemm::Problem& problem, Precision precision,
                                             const NativeTarget& target) {
  constexpr int longest_step = 8;  // of TMA's
  using Tiles = std::span<const gemm::WarpTile>;
  GradientSearch search(problem, target);
  const auto for_each_of = [&](Tiles tiles, auto add) {
    for (const gemm::WarpTile& warp : tiles) {
      for (const int merged_groups : group_merges(problem, {32, 64}))
        (search.*add)({.warp = warp, .merged_groups = merged_groups});
    }
  };
  if (has_wgmma(precision, target) && problem.element != kernels::Element::f32 &&
      std::max(problem.rows.stride, problem.columns.stride) <= longest_step)
    for_each_of(gemm::wgmma_gradient_tiles, &GradientSearch::add_with_tma);
  std::vector<GradientTiling> tilings = search.shortlist(5);
  if (precision == Precision::fp32) for_each_of(gemm::fma_gradient_tiles, &GradientSearch::add_with_loads);
  if (has_mma(precision, target)) for_each_of(gemm::mma_gradient_tiles, &GradientSearch::add_with_loads);
  std::ranges::copy(search.shortlist(tilings.empty() ? 5 : 1), std::back_inserter(tilings));
  return tilings;
}

}  // namespace cnnbench::providers::native
