#include "engine/providers/native/implicit_gemm_tilings.h"

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "engine/providers/native/native.h"
#include "kernels/implicit_gemm/implicit_gemm.h"
#include "kernels/implicit_gemm/tma_layout.h"
#include "kernels/layers/sweep_shape.h"

namespace cnnbench::providers::native {
namespace {

using gemm::Layout;
using gemm::MainLoop;
using gemm::Problem;
using gemm::WarpTile;

std::vector<WarpTile> warp_tiles(Precision precision, const NativeTarget& target) {
  const auto listed = [](const auto& tiles) {
    return std::vector<WarpTile>(std::begin(tiles), std::end(tiles));
  };
  if (precision == Precision::fp32) return listed(gemm::fma_tiles);
  if (precision == Precision::int8)
    return has_mma(precision, target) ? listed(gemm::mma_int8_tiles) : listed(gemm::dp4a_tiles);
  if (!has_mma(precision, target)) return {};
  if (precision == Precision::tf32) return listed(gemm::tf32_tiles);
  return listed(gemm::mma_tiles);
}

// The models are rough, so each kind of tile keeps its best, and timing decides. `more` are the best of those
// that differ from these only in their stages or their blocks.
std::vector<gemm::Tiling> shortlist(std::vector<Estimate> estimates, std::size_t most, std::size_t more = 0) {
  constexpr double within = 1.7;
  std::ranges::stable_sort(estimates, {}, &Estimate::cycles);
  std::set<std::array<int, 9>> kinds;
  std::vector<gemm::Tiling> tilings;
  std::vector<gemm::Tiling> others;
  for (const auto& [tiling, cycles] : estimates) {
    if (cycles > within * estimates.front().cycles || tilings.size() == most) break;
    const std::array kind{tiling.warp.fragments, tiling.warp.products,   tiling.row_warps,
                          tiling.column_warps,   tiling.teams,           std::min(tiling.splits, 2),
                          tiling.prologue_warps, tiling.staged_operands, std::min(tiling.pipeline, 2)};
    if (kinds.insert(kind).second) {
      tilings.push_back(tiling);
    } else if (others.size() < more) {
      others.push_back(tiling);
    }
  }
  tilings.insert(tilings.end(), others.begin(), others.end());
  return tilings;
}

class TilingSearch {
 public:
  explicit TilingSearch(const TilingRequest& request)
      : request_(request), problem_(request.problem), target_(request.target) {}

  void add(const WarpTile& warp, int merged_groups) {
    const int filters = problem_.filters / problem_.groups * merged_groups;
    for (const int warps : {8, 4}) {
      for (int column_warps = 1; column_warps <= warps; column_warps *= 2) {
        const int tile_filters = 8 * warp.products * column_warps;
        if (tile_filters >= 2 * filters && tile_filters > 16) continue;
        gemm::Tiling tiling{.warp = warp,
                            .row_warps = warps / column_warps,
                            .column_warps = column_warps,
                            .merged_groups = merged_groups};
        for (const bool has_taps_in_stage : {true, false}) {
          const bool has_one_tap = problem_.rows.size * problem_.columns.size == 1;
          if (has_taps_in_stage && has_one_tap) continue;
          tiling.has_taps_in_stage = has_taps_in_stage;
          choose_rectangle(tiling);
          add_stages(tiling);
        }
      }
    }
  }

  std::vector<Estimate> found;

 private:
  // The rectangle that wastes least on pixels beyond the image and on its patch's halo.
  void choose_rectangle(gemm::Tiling& tiling) {
    const int pixels = tiling.pixels();
    const auto [known, is_new] = widths_.try_emplace({pixels, tiling.has_taps_in_stage}, pixels);
    if (problem_.pools) known->second = gemm::pooled_width;
    double least = INFINITY;
    tiling.stage_vectors = tiling.splits = 1;
    for (int width = std::min(pixels, problem_.columns.positions);
         is_new && !problem_.is_pointwise() && !problem_.pools && width > 0; --width) {
      tiling.tile_width = width;
      tiling.tile_height = std::min(pixels / width, problem_.images * problem_.rows.positions);
      const Layout layout(problem_, tiling);
      // Eight pixels that lie in two rows may share banks.
      const double cost = layout.tiles * (pixels * (width % 8 == 0 ? 1.0 : 1.04) +
                                          0.2 * layout.patch_height * layout.patch_width);
      if (cost >= least) continue;
      least = cost;
      known->second = width;
    }
    tiling.tile_width = known->second;
    tiling.tile_height = std::min(pixels / tiling.tile_width, problem_.images * problem_.rows.positions);
  }

  void add_stages(gemm::Tiling tiling) {
    const int vectors = Layout(problem_, tiling).slice_vectors;
    const int taps = tiling.has_taps_in_stage ? problem_.rows.size * problem_.columns.size : 1;
    std::set<int> sizes;
    for (const int most : taps > 1 ? std::array{2, 4, 8} : std::array{4, 8, 16}) {
      const int stages = parts_of(vectors, most);
      sizes.insert(stages == 1 ? vectors : parts_of(vectors, 2 * stages) * 2);
    }
    for (const int size : sizes) {
      if (size * taps > gemm::most_stage_vectors) continue;
      tiling.stage_vectors = size;
      tiling.splits = 1;
      for (const int splits : k_splits(request_, tiling)) {
        tiling.splits = splits;
        add_pipelines(tiling);
      }
    }
  }

  // Of the pipelines that differ only in their use of shared memory, the model's best.
  void add_pipelines(gemm::Tiling tiling) {
    std::map<int, Estimate> by_residents;
    for (const bool keeps_weights : {true, false}) {
      for (tiling.pipeline = 1; tiling.pipeline <= gemm::deepest_pipeline; ++tiling.pipeline) {
        tiling.keeps_weights = keeps_weights;
        const Layout layout(problem_, tiling);
        if (std::int64_t{layout.weight_slots} * layout.weight_stage_bytes +
                std::int64_t{tiling.pipeline} * layout.patch_bytes >
            target_.shared_limit)
          break;
        const int at_once = wave(request_.block_of(tiling), target_);
        if (at_once == 0) break;
        // Alone on its multiprocessor, a block with one slot would leave it idle at every stage.
        if (tiling.pipeline == 1 && at_once == target_.card.count && layout.split_stages > 1) continue;
        tiling.blocks = request_.blocks_for(tiling, at_once);
        if (tiling.blocks == 0) continue;
        const Estimate estimate{tiling, cycles(tiling, layout, at_once / target_.card.count)};
        Estimate& kept = by_residents.try_emplace(at_once, estimate).first->second;
        if (estimate.cycles < kept.cycles) kept = estimate;
      }
    }
    for (const auto& [at_once, estimate] : by_residents) found.push_back(estimate);
  }

  // A rough time for the busiest multiprocessor. Its units overlap only in part.
  [[nodiscard]] double cycles(const gemm::Tiling& tiling, const Layout& layout, int residents) const {
    const WarpTile& warp = tiling.warp;
    const double warps = tiling.row_warps * tiling.column_warps;
    const int tiles = parts_of(layout.tiles, tiling.blocks);
    const int blocks =
        parts_of(tiling.blocks * layout.all_column_tiles(problem_) * tiling.splits, target_.card.count);
    const double pairs = layout.k_vectors / 2.0;
    const double patch_vectors =
        layout.patch_height * layout.patch_width * tiling.stage_vectors * problem_.copied_tensors();
    const double weight_vectors = layout.weight_stage_bytes / 16.0 / (tiling.keeps_weights ? tiles : 1);

    // These are for one stage.
    const double multiplying = 2.0 * pairs * problem_.lanes() * tiling.pixels() * layout.tile_filters /
                               peak_of(warp.loop, problem_, target_);
    const double fragment_loads = warp.loop == MainLoop::fma ? 2 * (warp.fragments + warp.products)
                                                             : warp.fragments + warp.products / 2.0;
    const double in_shared_memory = 4 * warps * pairs * fragment_loads + (patch_vectors + weight_vectors) / 8;
    const double loading = (patch_vectors * (tiling.stage_vectors < 4 ? 1.3 : 1) + weight_vectors) * 16 / 40;
    const double for_a_vector =
        (problem_.is_pointwise() ? 8 : 28) + (request_.loading != Loading::plain ? 80 : 0);
    const double issuing = (patch_vectors * for_a_vector + weight_vectors * 4) / 128 + warps * 30;
    const double stage =
        std::hypot(std::hypot(multiplying + (warp.loop == MainLoop::fma ? issuing : 0), in_shared_memory),
                   std::hypot(loading, issuing));
    const double epilogue = warps * (60 + 2.0 * warp.accumulators() + chained_cycles(problem_, warp) / 4) *
                            (tiling.splits > 1 ? 2 : 1);

    // A block also waits: for its copies, for its barriers, and for its operands in the epilogue.
    const double own_stage = std::max(stage, multiplying * 4 / std::min(warps, 4.0)) + 60 + 12 * pairs;
    const double covered = layout.split_stages == 1 ? epilogue : 0;
    const double waiting_stage = tiling.pipeline > 1 ? std::max(own_stage, 900.0 / (tiling.pipeline - 1))
                                                     : own_stage + std::max(900 - covered, 100.0);
    const double alone = 1000 + tiles * (layout.split_stages * waiting_stage + epilogue + 400 +
                                         (tiling.splits > 1 ? 1800 + 150 * tiling.splits : 0));
    const double together = static_cast<double>(blocks) * tiles * (layout.split_stages * stage + epilogue);
    const double by_waits = parts_of(blocks, residents) * alone;
    return 2000 + std::max(together, by_waits) + 0.2 * std::min(together, by_waits) + tiling.pipeline;
  }

  const TilingRequest& request_;
  const Problem& problem_;
  const NativeTarget& target_;
  std::map<std::pair<int, bool>, int> widths_;
};

}  // namespace

std::string_view name_of(MainLoop loop) {
  constexpr std::array names{"FMA", "mma.sync", "wgmma"};
  return names.at(static_cast<std::size_t>(loop));
}

bool has_mma(Precision precision, const NativeTarget& target) {
  return precision != Precision::fp32 && target.has_tensor_cores &&
         target.card.architecture >=
             (floating_part(precision) == Precision::fp16 ? kernels::turing : kernels::ampere);
}

bool has_wgmma(Precision precision, const NativeTarget& target) {
  return precision != Precision::fp32 && has_hoppers_instructions(target);
}

double peak_of(MainLoop loop, const Problem& problem, const NativeTarget& target) {
  const int architecture = target.card.architecture;
  if (loop == MainLoop::fma)
    return problem.is_int8()
               ? 256
               : (architecture == 60 || (architecture >= kernels::volta && architecture <= kernels::ampere)
                      ? 64
                      : 128);
  const bool is_for_servers = architecture == kernels::ampere || architecture == kernels::hopper ||
                              architecture == kernels::blackwell;
  const double in_16_bits = loop == MainLoop::wgmma ? 2048 : (is_for_servers ? 1200 : 256);
  return in_16_bits * problem.lanes() / 8;
}

double chained_cycles(const Problem& problem, const WarpTile& warp) {
  return warp.fragments * problem.chained_filters * (3 + 3.5 * warp.products / problem.lanes());
}

// The fewest groups that make whole vectors, and more of them until they fill a narrow or a wider warp.
std::set<int> group_merges(const Problem& problem, std::array<int, 2> widths) {
  if (problem.groups == 1) return {1};
  const int filters = problem.filters / problem.groups;
  const int least =
      problem.lanes() / std::gcd(problem.lanes(), std::gcd(filters, problem.channels / problem.groups));
  std::set<int> merges;
  for (const int width : widths)
    merges.insert(std::min(least * std::max(width / (least * filters), 1), problem.groups));
  return merges;
}

std::vector<int> k_splits(const TilingRequest& request, const gemm::Tiling& whole) {
  const gemm::WeightLayout layout(request.problem, whole);
  const std::int64_t tiles = std::int64_t{request.tiles_of(whole)} * layout.all_column_tiles(request.problem);
  std::vector<int> counts{1};
  for (const int splits : {2, 3, 4, 6, 8, 12, 16}) {
    const bool leaves_one_empty = balanced(layout.stages, splits) < splits;
    if (!leaves_one_empty &&
        tiles * splits <= std::min(4 * request.target.card.count, gemm::most_split_tiles))
      counts.push_back(splits);
  }
  return counts;
}

kernels::BlockShape TilingRequest::block_of(const gemm::Tiling& tiling) const {
  const int bytes = tiling.warp.loop == MainLoop::wgmma ? gemm::TmaLayout(problem, tiling).shared_bytes
                                                        : Layout(problem, tiling).shared_bytes;
  // As a card hands it out, which a limit must scale.
  constexpr int granule = 128;
  return {tiling.threads(), parts_of(bytes, granule) * granule,
          tiling.warp.budgeted_threads(target.card.architecture)};
}

// Each block leaves one chunk of sums. With split K any block may finish a tile, so each tile has its own.
int TilingRequest::blocks_for(const gemm::Tiling& tiling, int at_once) const {
  const int tiles = tiles_of(tiling);
  const int most = problem.has_sums ? layers::summing_blocks / problem.phases() : tiles;
  const int across = gemm::WeightLayout(problem, tiling).all_column_tiles(problem) * tiling.splits;
  if (most == 0 || (problem.has_sums && tiling.splits > 1)) return tiles <= most ? tiles : 0;
  return balanced(tiles, std::clamp(at_once / across, 1, most));
}

int TilingRequest::tiles_of(const gemm::Tiling& tiling) const {
  return tiling.warp.loop == MainLoop::wgmma ? gemm::TmaLayout(problem, tiling).tiles
                                             : Layout(problem, tiling).tiles;
}

std::vector<gemm::Tiling> implicit_gemm_tilings(const TilingRequest& request) {
  const NativeTarget& target = request.target;
  const std::size_t most = request.is_brief ? 10 : 24;
  const std::size_t more = request.is_brief ? 0 : 12;
  std::vector<gemm::Tiling> tilings = shortlist(
      has_wgmma(request.precision, target) ? tma_estimates(request) : std::vector<Estimate>{}, most, more);
  TilingSearch search(request);
  for (const WarpTile& warp : warp_tiles(request.precision, target)) {
    if (!request.allows(warp)) continue;
    for (const int merged_groups : request.keeps_groups_apart ? std::set{1} : group_merges(request.problem))
      search.add(warp, merged_groups);
  }
  std::ranges::copy(shortlist(std::move(search.found), tilings.empty() ? 2 * most / 3 : most / 8,
                              tilings.empty() ? more : 0),
                    std::back_inserter(tilings));
  return tilings;
}

}  // namespace cnnbench::providers::native
