// Hopper's clusters: blocks that run at the same time, and can write to each other's shared memory.
#pragma once

#include "kernels/tile/mbarrier.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12030
#define CNNBENCH_WITH_CLUSTERS(...) __VA_ARGS__
#else
#define CNNBENCH_WITH_CLUSTERS(...)
#endif

namespace cnnbench::kernels {

// Every thread calls both, in this order. After the second, all the cluster's blocks have started, and have
// set up their mbarriers.
__device__ __forceinline__ void cluster_arrive() {
  CNNBENCH_WITH_CLUSTERS(
      asm volatile("fence.mbarrier_init.release.cluster;\nbarrier.cluster.arrive.relaxed;" ::
                       : "memory"));
}
__device__ __forceinline__ void cluster_wait() {
#ifdef CNNBENCH_EMULATOR
  emulator::cluster_barrier();
#endif
  CNNBENCH_WITH_CLUSTERS(asm volatile("barrier.cluster.wait;" ::: "memory"));
}

// Writes a vector to one of the cluster's blocks, and counts its bytes on that block's mbarrier. Both places
// are named as this block has them.
__device__ __forceinline__ void st_async([[maybe_unused]] unsigned rank, [[maybe_unused]] SharedAddress to,
                                         [[maybe_unused]] const uint4& vector,
                                         [[maybe_unused]] Mbarrier arrival) {
#ifdef CNNBENCH_EMULATOR
  emulator::in_block(rank, [&] {
    *to = vector;
    arrival.count(0, -static_cast<int>(sizeof(vector)));
  });
#endif
  CNNBENCH_WITH_CLUSTERS(asm volatile(
      "{\n.reg .b32 to, arrival;\nmapa.shared::cluster.u32 to, %0, %2;\nmapa.shared::cluster.u32 arrival, "
      "%1, %2;\n"
      "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [to], {%3,%4,%5,%6}, [arrival];\n}" ::"r"(
          to.address),
      "r"(arrival.place.address), "r"(rank), "r"(vector.x), "r"(vector.y), "r"(vector.z), "r"(vector.w)
      : "memory"));
}

}  // namespace cnnbench::kernels
