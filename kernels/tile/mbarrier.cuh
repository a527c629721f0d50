// Barriers for a part of a block. Cards have mbarriers from Ampere on. Hopper's can also count the bytes that
// TMA brings.
#pragma once

#include "kernels/tile/shared.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define CNNBENCH_ON_HOPPER(...) __VA_ARGS__
#else
#define CNNBENCH_ON_HOPPER(...)
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define CNNBENCH_FROM_AMPERE_ON(...) __VA_ARGS__
#else
#define CNNBENCH_FROM_AMPERE_ON(...)
#endif

// Hopper's test can put the warp to sleep for a while.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define CNNBENCH_PHASE_TEST "mbarrier.try_wait"
#else
#define CNNBENCH_PHASE_TEST "mbarrier.test_wait"
#endif

namespace cnnbench::kernels {

// A phase ends when all its arrivals and all its expected bytes have come. Then the next begins.
struct Mbarrier {
  static constexpr unsigned bytes = 8;
  SharedAddress place;

#ifdef CNNBENCH_EMULATOR
  struct State {
    unsigned arrivals : 15;
    unsigned arrived : 15;
    unsigned parity : 1;
    int bytes_to_come;
  };

  void init(unsigned arrivals) const { place.as<State>() = {arrivals, 0, 0, 0}; }
  void count(int arrivals, int more_bytes) const {
    State& state = place.as<State>();
    state.arrived += arrivals;
    state.bytes_to_come += more_bytes;
    if (state.arrived == state.arrivals && state.bytes_to_come == 0)
      state = {state.arrivals, 0, !state.parity, 0};
  }
  void arrive() const { count(1, 0); }
  void arrive_after_copies() const {
    cp_async_commit();
    cp_async_wait<0>();
    arrive();
  }
  void arrive_and_expect(unsigned more_bytes) const { count(1, static_cast<int>(more_bytes)); }
  void wait(unsigned parity) const {
    emulator::wait_until([&] { return place.as<State>().parity != parity; });
  }
#else
  __device__ __forceinline__ void init([[maybe_unused]] unsigned arrivals) const {
    CNNBENCH_FROM_AMPERE_ON(
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(place.address), "r"(arrivals)
                     : "memory"));
  }
  __device__ __forceinline__ void arrive() const {
    CNNBENCH_FROM_AMPERE_ON(asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(place.address)
                                         : "memory"));
  }
  // The thread arrives when the cp.async copies that it has started are done, and goes on meanwhile.
  __device__ __forceinline__ void arrive_after_copies() const {
    CNNBENCH_FROM_AMPERE_ON(
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(place.address)
                     : "memory"));
  }
  __device__ __forceinline__ void arrive_and_expect([[maybe_unused]] unsigned more_bytes) const {
    CNNBENCH_ON_HOPPER(asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(place.address), "r"(more_bytes)
        : "memory"));
  }
  // For the end of a phase of this parity. The first has 0, and the one before it counts as ended.
  __device__ __forceinline__ void wait([[maybe_unused]] unsigned parity) const {
    CNNBENCH_FROM_AMPERE_ON(asm volatile("{\n.reg .pred ended;\nagain:\n" CNNBENCH_PHASE_TEST
                                         ".parity.shared::cta.b64 ended, [%0], "
                                         "%1;\n@!ended bra again;\n}" ::"r"(place.address),
                                         "r"(parity)
                                         : "memory"));
  }
#endif
};

// A place in a ring of slots, with the parity of the lap.
struct Turn {
  unsigned index = 0;
  unsigned parity = 0;

  __device__ __forceinline__ void advance(unsigned length) {
    const bool wraps = ++index == length;
    index = wraps ? 0 : index;
    parity ^= wraps;
  }
};

// For whole warps. Barrier 0 is that of __syncthreads.
__device__ __forceinline__ void named_barrier(unsigned name, unsigned threads) {
#ifdef CNNBENCH_EMULATOR
  emulator::named_barrier(name, threads);
#else
  asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(threads) : "memory");
#endif
}

// Lets TMA and wgmma see what this thread has written to shared memory. It goes before the barrier.
__device__ __forceinline__ void fence_proxy_async() {
  CNNBENCH_ON_HOPPER(asm volatile("fence.proxy.async.shared::cta;" ::: "memory"));
}

}  // namespace cnnbench::kernels
