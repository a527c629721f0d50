// Which of the general convolution's thousands of tilings are worth timing on a card.
#pragma once

#include <set>
#include <vector>

#include "engine/providers/native/native_provider.h"
#include "kernels/implicit_gemm/problem.h"
#include "kernels/steps/steps.h"

namespace cnnbench::providers::native {

namespace gemm = kernels::implicit_gemm;

// What becomes of the input on its way to the products.
enum class Loading { plain, with_simple_prologue, with_any_prologue, quantizing, from_images };

struct TilingRequest {
  gemm::Problem problem;
  Precision precision;
  Loading loading;
  NativeTarget target;
  bool has_slopes = false;  // in its epilogue
  bool is_brief = false;    // where each layer is timed in several ways
  bool keeps_groups_apart = false;

  [[nodiscard]] bool has_prologue() const { return problem.prologue_tensors > 0; }
  [[nodiscard]] bool allows(const gemm::WarpTile& warp) const {
    if (problem.chained_filters > 0) return warp.can_chain() && 8 * warp.products >= problem.filters;
    return !has_slopes || kernels::has_room_for_slopes(warp.accumulators());
  }
  // How many blocks share the tiles, if the card runs so many at once. None where this tiling cannot be.
  [[nodiscard]] int blocks_for(const gemm::Tiling& tiling, int at_once) const;
  [[nodiscard]] kernels::BlockShape block_of(const gemm::Tiling& tiling) const;
  [[nodiscard]] int tiles_of(const gemm::Tiling& tiling) const;
};

// The likeliest first. None where the card has no main loop for this precision.
std::vector<gemm::Tiling> implicit_gemm_tilings(const TilingRequest& request);

// The rest is what the searches for the two kernels share.
struct Estimate {
  gemm::Tiling tiling;
  double cycles;
};

std::vector<Estimate> tma_estimates(const TilingRequest& request);
std::string_view name_of(gemm::MainLoop loop);
// Whether the card has mma.sync, or wgmma, for this precision.
bool has_mma(Precision precision, const NativeTarget& target);
bool has_wgmma(Precision precision, const NativeTarget& target);
// Multiply-adds that a multiprocessor does in a cycle, roughly.
double peak_of(gemm::MainLoop loop, const gemm::Problem& problem, const NativeTarget& target);
// That a warp spends on a tile's chained layer, roughly.
double chained_cycles(const gemm::Problem& problem, const gemm::WarpTile& warp);
// How many groups a block might take as one, to have about so many filters.
std::set<int> group_merges(const gemm::Problem& problem, std::array<int, 2> widths = {16, 32});
// Into how many parts K might be split, for a tiling that is not yet.
std::vector<int> k_splits(const TilingRequest& request, const gemm::Tiling& whole);

}  // namespace cnnbench::providers::native
