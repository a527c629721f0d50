#include <cmath>
#include <map>
#include <span>

#include "engine/providers/native/implicit_gemm_tilings.h"
#include "engine/providers/native/native.h"
#include "kernels/implicit_gemm/tma_layout.h"

namespace cnnbench::providers::native {
namespace {

using gemm::group_warps;
using gemm::TmaLayout;

class TmaSearch {
 public:
  explicit TmaSearch(const TilingRequest& request) : request_(request), problem_(request.problem) {}

  void add(const gemm::WarpTile& warp, int merged_groups) {
    const int filters = problem_.filters / problem_.groups * merged_groups;
    for (const auto& [row_groups, column_groups] : {std::pair{1, 1}, {2, 1}, {1, 2}, {3, 1}}) {
      const int tile_filters = 8 * warp.products * column_groups;
      gemm::Tiling tiling{.warp = warp,
                          .row_warps = group_warps * row_groups,
                          .column_warps = column_groups,
                          .merged_groups = merged_groups,
                          .has_taps_in_stage = true};
      if ((tile_filters < 2 * filters || tile_filters == 16) && choose_box(tiling)) add_stages(tiling);
    }
  }

  std::vector<Estimate> found;

 private:
  // The box that takes the fewest tiles, and of those the one with the least halo.
  bool choose_box(gemm::Tiling& tiling) {
    const int pixels = tiling.pixels();
    const auto [known, is_new] = boxes_.try_emplace(pixels);
    if (is_new && problem_.is_pointwise() && pixels <= gemm::longest_box) known->second = {pixels, 1, 1};
    tiling.stage_vectors = 2;
    tiling.splits = 1;
    double least = INFINITY;
    for (int width = std::min(pixels, problem_.columns.positions);
         is_new && !problem_.is_pointwise() && width > 0; --width) {
      tiling.tile_width = width;
      tiling.tile_height = tiling.tile_images = 1;
      grow(tiling, &gemm::Tiling::tile_height, problem_.rows.positions);
      tiling.tile_height = balanced(problem_.rows.positions, tiling.tile_height);
      grow(tiling, &gemm::Tiling::tile_images, problem_.images);
      if (problem_.pools && !keep_squares_whole(tiling)) continue;
      const TmaLayout layout(problem_, tiling);
      const double cost = layout.tiles * (pixels + 0.2 * layout.box_bytes / layout.pixel_bytes);
      if (!fits(tiling) || cost >= least) continue;
      least = cost;
      known->second = {width, tiling.tile_height, tiling.tile_images};
    }
    std::tie(tiling.tile_width, tiling.tile_height, tiling.tile_images) = known->second;
    return tiling.tile_width > 0;
  }

  // Returns false for a width at which a warp would have only parts of the squares that it is to pool.
  bool keep_squares_whole(gemm::Tiling& tiling) const {
    tiling.tile_height -= tiling.tile_height % 2;
    if (gemm::PlaneAxis(problem_.rows, tiling.tile_height).extent % 2 != 0) tiling.tile_images = 1;
    return tiling.tile_width <= gemm::pooled_width && tiling.tile_width % 2 == 0 && tiling.tile_height > 0;
  }

  [[nodiscard]] bool fits(const gemm::Tiling& tiling) const {
    const TmaLayout layout(problem_, tiling);
    return layout.covers(tiling) &&
           std::max({layout.columns.extent * problem_.columns.stride,
                     layout.rows.extent * problem_.rows.stride, tiling.tile_images}) <= gemm::longest_box;
  }

  void grow(gemm::Tiling& tiling, int gemm::Tiling::*extent, int most) const {
    do {
      ++(tiling.*extent);
    } while (tiling.*extent <= most && fits(tiling));
    --(tiling.*extent);
  }

  void add_stages(gemm::Tiling tiling) {
    const int vectors = gemm::WeightLayout(problem_, tiling).slice_vectors;
    const int taps = problem_.rows.size * problem_.columns.size;
    for (const int size : {2, 4, 8, 16, 24, 32}) {
      tiling.stage_vectors = size;
      tiling.splits = tiling.teams = 1;
      const bool is_too_deep = size > gemm::chunk_vectors ? taps > 1 || size - gemm::chunk_vectors >= vectors
                                                          : size > 2 && size >= 2 * vectors;
      if (is_too_deep || size * taps > gemm::most_stage_vectors) continue;
      for (const int splits : k_splits(request_, tiling)) {
        tiling.splits = splits;
        const int most_teams = splits > 1 ? 1 : 4;
        for (tiling.teams = 1; tiling.teams <= most_teams; ++tiling.teams) add_helpers(tiling);
      }
    }
  }

  // The prologue's warps and the one that copies fill whole warpgroups, as each takes registers in all four
  // of a multiprocessor's quarters.
  void add_helpers(gemm::Tiling tiling) {
    const int most_staged = tiling.splits > 1 ? 0 : problem_.epilogue_operands;
    for (tiling.staged_operands = 0; tiling.staged_operands <= most_staged; ++tiling.staged_operands) {
      tiling.prologue_warps = request_.has_prologue() ? group_warps - 1 : 0;
      add_rings(tiling);
      tiling.prologue_warps += group_warps;
      if (request_.has_prologue()) add_rings(tiling);
    }
  }

  // For each number of blocks on a multiprocessor, the model's best.
  void add_rings(gemm::Tiling tiling) {
    std::map<int, Estimate> by_residents;
    const kernels::Multiprocessors& card = request_.target.card;
    for (const bool keeps_weights : {true, false}) {
      for (const int pipeline : {1, 2, 3, 4, 6, 8, 12, gemm::deepest_ring}) {
        tiling.keeps_weights = keeps_weights;
        tiling.pipeline = pipeline;
        const TmaLayout layout(problem_, tiling);
        const int residents = resident_blocks(request_.block_of(tiling), card, request_.target.shared_limit);
        if (residents == 0 || (keeps_weights && layout.split_stages > gemm::most_kept_stages)) break;
        tiling.blocks = request_.blocks_for(tiling, residents * card.count);
        if (tiling.blocks == 0) continue;
        const int tiles = parts_of(layout.tiles, tiling.blocks);
        // A team keeps one slot while it waits for the next.
        if (tiling.teams > tiles || (pipeline == 1 && layout.split_stages > 1)) continue;
        const Estimate estimate{tiling, cycles(tiling, layout, residents)};
        Estimate& kept = by_residents.try_emplace(residents, estimate).first->second;
        if (estimate.cycles < kept.cycles) kept = estimate;
        if (pipeline >= tiles * layout.split_stages) break;
      }
    }
    for (const auto& [residents, estimate] : by_residents) found.push_back(estimate);
  }

  // A rough time for the busiest multiprocessor.
  [[nodiscard]] double cycles(const gemm::Tiling& tiling, const TmaLayout& layout, int residents) const {
    const gemm::WarpTile& warp = tiling.warp;
    const double groups = tiling.row_warps * tiling.column_warps / 4.0;
    const int tiles = parts_of(layout.tiles, tiling.blocks);
    const int blocks = parts_of(tiling.blocks * layout.all_column_tiles(problem_) * tiling.splits,
                                request_.target.card.count);
    const double planes = layout.planes();
    constexpr double bytes_in_a_cycle = 40;

    // These are for one stage. With few filters, reading A from shared memory takes longer than the product.
    const double multiplying =
        groups * warp.fragments * layout.k_vectors / 2 * std::max(4 * warp.products, 16 + 2 * warp.products);
    const double patch =
        problem_.copied_tensors() * planes * layout.box_bytes * (layout.pixel_bytes < 64 ? 1.5 : 1);
    const double weights =
        static_cast<double>(layout.weight_stage_bytes) / (tiling.keeps_weights ? tiles : 1);
    const double loading = std::max((patch + weights) / bytes_in_a_cycle, 350 + 60 * planes);
    const double for_a_vector = (request_.is_brief ? 50 : 30) + (problem_.prologue_tensors == 2 ? 25 : 0) +
                                (problem_.is_pointwise() ? 0 : 25);
    const int pixels_at_once = std::max(32 * tiling.prologue_warps / tiling.stage_vectors, 1);
    const int rounds = parts_of(layout.box_bytes / layout.pixel_bytes, gemm::prologue_rows * pixels_at_once);
    const double prologue_instructions =
        request_.has_prologue()
            ? 80 + planes / layout.chunks * rounds * (20 + gemm::prologue_rows * for_a_vector)
            : 0;
    const double changing = 2.5 * prologue_instructions;
    const double in_use = multiplying + 300;

    const double epilogue =
        groups * (150 + 40 * warp.fragments + (problem_.has_sums ? 14 : 6) * warp.accumulators() +
                  chained_cycles(problem_, warp));
    const double storing =
        16.0 / problem_.lanes() * tiling.pixels() *
        std::max(std::min(layout.tile_filters, layout.slice_filters), problem_.chained_filters) /
        bytes_in_a_cycle;
    const double awaiting_operands = (problem_.epilogue_operands - tiling.staged_operands) * 10.0 *
                                     warp.accumulators() * 8 / problem_.lanes();
    const double ending = 700 + epilogue + epilogue / groups + awaiting_operands +
                          (tiling.splits > 1 ? 2200 + 2 * storing * (1 + tiling.splits) : 0);
    const int stages = layout.split_stages;
    const double busy = std::pow(
        std::pow(stages * multiplying, 3) + std::pow(stages * loading + storing, 3) +
            std::pow(epilogue + stages * (prologue_instructions * tiling.prologue_warps / 4 + 40 * groups),
                     3),
        1.0 / 3);
    const double by_units = static_cast<double>(blocks) * tiles * busy + ending;
    const double by_ring = tiles * stages * (1100 + loading + changing + in_use) / tiling.pipeline;
    const double by_team = parts_of(tiles, tiling.teams) * (stages * in_use + ending);
    const double by_prologue = changing > 0 ? tiles * stages * changing + ending : 0;
    const double by_waits = parts_of(blocks, residents) * std::max({by_ring, by_team, by_prologue});
    return 2500 + loading + std::max(by_units, by_waits) + 0.25 * std::min(by_units, by_waits) +
           0.05 * by_ring;
  }

  const TilingRequest& request_;
  const gemm::Problem& problem_;
  std::map<int, std::tuple<int, int, int>> boxes_;  // for each number of pixels: width, height and images
};

}  // namespace

std::vector<Estimate> tma_estimates(const TilingRequest& request) {
  constexpr int longest_step = 8;  // of TMA's
  const gemm::Problem& problem = request.problem;
  const bool can_load = request.loading == Loading::plain || request.loading == Loading::with_simple_prologue;
  const int planes = gemm::PlaneAxis(problem.rows, 1).planes * gemm::PlaneAxis(problem.columns, 1).planes;
  if (!can_load || std::max(problem.rows.stride, problem.columns.stride) > longest_step ||
      planes > gemm::most_planes)
    return {};
  TmaSearch search(request);
  using Tiles = std::span<const gemm::WarpTile>;
  Tiles tiles = problem.is_int8() ? Tiles(gemm::wgmma_int8_tiles) : Tiles(gemm::wgmma_tiles);
  if (problem.element == kernels::Element::f32) tiles = gemm::wgmma_tf32_tiles;
  for (const gemm::WarpTile& warp : tiles) {
    if (!request.allows(warp) || (request.has_prologue() && warp.trades_registers())) continue;
    for (const int merged_groups : group_merges(problem)) search.add(warp, merged_groups);
  }
  return std::move(search.found);
}

}  // namespace cnnbench::providers::native
