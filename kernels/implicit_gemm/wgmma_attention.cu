// Attention with wgmma and TMA. A team of four warps has 64 queries, and some of a multiprocessor's teams
// multiply while the others exponentiate.
#include "kernels/implicit_gemm/tma_boxes.cuh"
#include "kernels/layers/online_softmax.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/wgmma.cuh"

namespace cnnbench::kernels::layers {
namespace {

constexpr int team_threads = 128;
constexpr int most_teams = 2;

struct TokenMaps {
  TensorMap queries;
  TensorMap keys;
  TensorMap values;
};

// Shared memory has each team's queries, then each stage's keys and values, then the barriers. A round
// takes `RoundSteps` steps of a stage's keys.
template <class T, int Channels, int RoundSteps>
class TeamAttention {
  static constexpr unsigned row_bytes = Channels * sizeof(T);
  static constexpr unsigned tile_bytes = token_tile * row_bytes;

 public:
  static constexpr unsigned shared_bytes(int teams, int stages) {
    return implicit_gemm::TmaLayout::alignment + (teams + 2 * stages) * tile_bytes +
           2 * stages * Mbarrier::bytes;
  }

  __device__ __forceinline__ TeamAttention(const TokenMaps& maps, const Attention& task, unsigned stages)
      : maps_(maps),
        task_(task),
        first_(first_query(task.of, teams() * token_tile)),
        stages_(stages),
        memory_(implicit_gemm::aligned_for_tma()) {}

  __device__ __forceinline__ void run() {
    // The shuffle tells the compiler that a warp's lanes agree, which wgmma's descriptors need.
    const unsigned warp = __shfl_sync(whole_warp, warp_index(), 0);
    const unsigned busy_teams = min(teams(), divide_up<unsigned>(task_.of.queries - first_.x, token_tile));
    if (threadIdx.x < stages_) {
      filled(threadIdx.x).init(1);
      emptied(threadIdx.x).init(4 * busy_teams);
      fence_proxy_async();
    }
    if (threadIdx.x == warp_size) {
      prefetch_map(maps_.queries);
      prefetch_map(maps_.keys);
      prefetch_map(maps_.values);
    }
    __syncthreads();
    follow_earlier_kernels();
    if (warp / 4 >= busy_teams) return;
    if (threadIdx.x == 0) start(busy_teams);
    const SharedAddress queries = memory_ + warp / 4 * tile_bytes;
    const Pixel own{first_.image, first_.y, first_.x + warp * warp_queries};
    Turn slot;
    Turn previous;
#pragma unroll 1
    for (int key = 0; key < task_.of.keys; key += token_tile) {
      filled(slot.index).wait(slot.parity);
#pragma unroll 1
      for (int first = 0; first < min(int{token_tile}, task_.of.keys - key);
           first += RoundSteps * step_keys) {
        const SharedAddress keys = keys_of(slot.index) + first * row_bytes;
        if (key + first + step_keys >= task_.of.keys) {
          take_keys<1>(queries, keys, own, key + first);
        } else {
          take_keys<RoundSteps>(queries, keys, own, key + first);
        }
      }
      if (lane_index() == 0) emptied(slot.index).arrive();
      // The other team has most likely left the stage before this one by now.
      const int next_key = key + (stages_ - 1) * token_tile;
      if (threadIdx.x == 0 && key > 0 && next_key < task_.of.keys) {
        emptied(previous.index).wait(previous.parity);
        copy_stage(previous.index, next_key, 0);
      }
      __syncwarp();
      previous = slot;
      slot.advance(stages_);
    }
    softmax_.store(task_.of, own, 0, memory_ + warp * warp_queries * row_bytes);
  }

 private:
  __device__ __forceinline__ static unsigned teams() { return blockDim.x / team_threads; }
  [[nodiscard]] __device__ __forceinline__ SharedAddress keys_of(unsigned stage) const {
    return memory_ + (teams() + 2 * stage) * tile_bytes;
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier filled(unsigned stage) const {
    return {keys_of(stages_) + stage * Mbarrier::bytes};
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier emptied(unsigned stage) const {
    return filled(stages_ + stage);
  }

  // The first stage also brings the queries of `query_tiles` teams.
  __device__ __forceinline__ void copy_stage(unsigned stage, int key, unsigned query_tiles) const {
    const auto copy = [&](SharedAddress to, const TensorMap& map, int token) {
      copy_box(to, map, 0, token, first_.y, first_.image, filled(stage));
    };
    filled(stage).arrive_and_expect((2 + query_tiles) * tile_bytes);
    for (unsigned team = 0; team < query_tiles; ++team)
      copy(memory_ + team * tile_bytes, maps_.queries, first_.x + team * token_tile);
    copy(keys_of(stage), maps_.keys, key);
    copy(keys_of(stage) + tile_bytes, maps_.values, key);
  }

  __device__ __forceinline__ void start(unsigned busy_teams) const {
#pragma unroll 1
    for (unsigned stage = 0; stage < stages_; ++stage)
      copy_stage(stage, stage * token_tile, stage == 0 ? busy_teams : 0);
  }

  // A model with a class token ends in a round of very few keys, which takes one step.
  template <int Steps>
  __device__ __forceinline__ void take_keys(SharedAddress queries, SharedAddress keys, const Pixel& own,
                                            int key) {
    Accumulators scores[1][2 * Steps] = {};
    pin(scores);
    wgmma_fence();
#pragma unroll
    for (int vector = 0; vector < Channels / 8; vector += 2)
      wgmma<T>(scores[0], MatrixDescriptor::of_swizzled(queries, row_bytes, 8 * row_bytes) + vector,
               MatrixDescriptor::of_swizzled(keys, row_bytes, 8 * row_bytes) + vector);
    wgmma_commit();
    wgmma_wait();
    pin(scores);
    if (static_cast<int>(own.x) < task_.of.queries) {
      if (Steps > 1 && key + Steps * step_keys <= task_.of.keys) {
        softmax_.template exponentiate<true>(task_, own, key, scores[0]);
      } else {
        softmax_.template exponentiate<false>(task_, own, key, scores[0]);
      }
    }
    uint4 weights[Steps];
#pragma unroll
    for (int step = 0; step < Steps; ++step)
      weights[step] = not_hoisted(softmax_.operand_of(scores[0][2 * step], scores[0][2 * step + 1]));
    const auto values = MatrixDescriptor::of_transposed(keys + tile_bytes, row_bytes, 0, 8 * row_bytes);
    pin(softmax_.sums);
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < Steps; ++step)
      wgmma<T, true>(softmax_.sums[0], weights[step], values + step * step_keys * row_bytes / vector_bytes);
    wgmma_commit();
    wgmma_wait();
    pin(softmax_.sums);
  }

  const TokenMaps& maps_;
  const Attention& task_;
  const Pixel first_;
  const unsigned stages_;
  const SharedAddress memory_;
  OnlineSoftmax<T, Channels> softmax_;
};

// With short rounds there are registers for six teams on a multiprocessor, and otherwise for four.
template <class T, int Channels, int RoundSteps>
__global__ void __launch_bounds__(most_teams* team_threads, RoundSteps == 2 ? 3 : 2)
    wgmma_attention_kernel([[maybe_unused]] const CNNBENCH_GRID_CONSTANT TokenMaps maps,
                           [[maybe_unused]] const CNNBENCH_GRID_CONSTANT Attention task,
                           [[maybe_unused]] int stages) {
  if constexpr (is_built_for_wgmma) TeamAttention<T, Channels, RoundSteps>(maps, task, stages).run();
}

template <class T, int Channels>
void launch_teams(const Attention& task, const AttentionTiling& tiling, cudaStream_t stream) {
  const Products& of = task.of;
  const int teams = tiling.teams;
  const auto map_of = [&](const StridedTensor& tensor, int tokens) {
    const auto size = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
    return tensor_map(
        {tensor.data,
         {size(tensor.padded_channels), size(tokens), size(of.heads), size(of.images)},
         {sizeof(T) * tensor.pixel_stride, sizeof(T) * tensor.row_stride, sizeof(T) * tensor.image_stride},
         {Channels, token_tile, 1, 1},
         {1, 1, 1, 1}});
  };
  const int stages = std::min(divide_up(of.keys, token_tile), teams + 1);
  launch_early(tiling.has_short_rounds ? wgmma_attention_kernel<T, Channels, 2>
                                       : wgmma_attention_kernel<T, Channels, 4>,
               product_grid(of, Channels, teams * token_tile), teams * team_threads,
               TeamAttention<T, Channels, 4>::shared_bytes(teams, stages), stream,
               TokenMaps{map_of(of.query, of.queries), map_of(of.key, of.keys), map_of(task.value, of.keys)},
               task, stages);
}

}  // namespace

void wgmma_attention(const Attention& task, const AttentionTiling& tiling, cudaStream_t stream) {
  if (task.of.images == 0) return;
  const auto launch_for = [&](auto type) {
    using T = decltype(type);
    const bool is_narrow = std::max(task.of.depth, task.of.output.padded_channels) <= 32;
    is_narrow ? launch_teams<T, 32>(task, tiling, stream)
              : launch_teams<T, widest_wgmma_head>(task, tiling, stream);
  };
  task.of.element == Element::f16 ? launch_for(__half{}) : launch_for(__nv_bfloat16{});
}

}  // namespace cnnbench::kernels::layers
