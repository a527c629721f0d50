// The ring through which a block's warps read the same pieces of the weights again and again, each at its own
// pace. The last warp to leave a slot starts the copy of its next piece, so no warp's registers go to copying
// alone.
#pragma once

#include "kernels/implicit_gemm/back_to_back.h"
#include "kernels/tile/tma.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <bool UsesTma>
class WeightRing {
 public:
  // All of the block's threads take part. It will go through the pieces `laps` times.
  __device__ __forceinline__ WeightRing(const BackToBack& task, const BackToBackLayout& layout, int laps)
      : task_(task), layout_(layout), unread_(laps * (layout.chunks + 1) - task.tiling.pipeline) {
    const unsigned warps = blockDim.x / warp_size;
    for (unsigned slot = threadIdx.x; slot < task.tiling.pipeline; slot += blockDim.x) {
      filled(slot).init(UsesTma ? 1 : warp_size);
      emptied(slot).init(UsesTma ? warps : blockDim.x);
      departures(slot) = 0;
    }
    if constexpr (UsesTma) fence_proxy_async();
    __syncthreads();
#pragma unroll 1
    for (unsigned slot = warp_index(); slot < task.tiling.pipeline; slot += warps) copy(slot, slot);
  }

  // Returns where the next piece lies.
  [[nodiscard]] __device__ __forceinline__ SharedAddress wait() const {
    filled(slot_.index).wait(layout_.keeps_weights ? 0 : slot_.parity);
    return place(slot_.index);
  }

  // When the warp has finished with that piece.
  __device__ __forceinline__ void leave(unsigned piece) {
    if (!layout_.keeps_weights && unread_-- > 0) {
      const unsigned last = blockDim.x / warp_size - 1;
      unsigned before = 0;
      // Without wgmma each lane has read the slot itself, so each arrives. Then racecheck sees the order too.
      if constexpr (!UsesTma) emptied(slot_.index).arrive();
      __syncwarp();
      if (lane_index() == 0) {
        if constexpr (UsesTma) emptied(slot_.index).arrive();
        before = atomicInc(&departures(slot_.index), last);
      }
      if (__shfl_sync(whole_warp, before, 0) == last) {
        // This wait ends at once. It orders the copy after the other warps' reads.
        emptied(slot_.index).wait(slot_.parity);
        piece += task_.tiling.pipeline;
        copy(piece > layout_.chunks ? piece - layout_.chunks - 1 : piece, slot_.index);
      }
    }
    slot_.advance(task_.tiling.pipeline);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ SharedAddress control(unsigned slot) const {
    return SharedAddress::of_vector(0) + (layout_.barriers + 3 * Mbarrier::bytes * slot);
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier filled(unsigned slot) const { return {control(slot)}; }
  [[nodiscard]] __device__ __forceinline__ Mbarrier emptied(unsigned slot) const {
    return {control(slot) + Mbarrier::bytes};
  }
  [[nodiscard]] __device__ __forceinline__ unsigned& departures(unsigned slot) const {
    return (control(slot) + 2 * Mbarrier::bytes).template as<unsigned>();
  }
  [[nodiscard]] __device__ __forceinline__ SharedAddress place(unsigned slot) const {
    return SharedAddress::of_vector(0) + (layout_.ring + slot * layout_.piece_bytes);
  }

  // A whole warp calls this.
  __device__ __forceinline__ void copy(unsigned piece, unsigned slot) const {
    const unsigned first = piece == 0 ? layout_.narrowing_bytes : 0;
    const unsigned end = piece == layout_.chunks ? layout_.narrowing_bytes : layout_.piece_bytes;
    const char* from = static_cast<const char*>(task_.packed_weights) +
                       (piece * layout_.piece_bytes + first - layout_.narrowing_bytes);
    const SharedAddress to = place(slot) + first;
    if constexpr (UsesTma) {
      if (lane_index() == 0) {
        filled(slot).arrive_and_expect(end - first);
        copy_bytes(to, from, end - first, filled(slot));
      }
      __syncwarp();
    } else {
#pragma unroll 4
      for (unsigned vector = lane_index(); vector < (end - first) / layers::vector_bytes; vector += warp_size)
        cp_async(to + vector * layers::vector_bytes, from, vector, true);
      filled(slot).arrive_after_copies();
    }
  }

  const BackToBack& task_;
  const BackToBackLayout& layout_;
  int unread_;  // pieces that are yet to be copied
  Turn slot_;
};

}  // namespace cnnbench::kernels::implicit_gemm
