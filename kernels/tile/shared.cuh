// Shared memory: addresses, cp.async and ldmatrix, each with its meaning in the emulator.
#pragma once

#include "kernels/multiprocessors.h"
#include "kernels/tile/access.cuh"
#include "kernels/tile/warp.cuh"

namespace cnnbench::kernels {

// Of a 16-byte vector. The instructions take 32 bits, to which a pointer would be converted at every use.
struct SharedAddress {
  unsigned address;

  __device__ __forceinline__ static SharedAddress of_vector(int index) {
#ifdef __CUDA_ARCH__
    return {static_cast<unsigned>(__cvta_generic_to_shared(shared_memory<uint4>() + index))};
#else
    return {static_cast<unsigned>(index * sizeof(uint4))};
#endif
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T& as() const {
#ifdef __CUDA_ARCH__
    return *static_cast<T*>(__cvta_shared_to_generic(address));
#elif defined(CNNBENCH_EMULATOR)
    return *static_cast<T*>(emulator::shared_at(address, sizeof(T)));
#else
    return *reinterpret_cast<T*>(shared_memory<char>() + address);
#endif
  }

  __device__ __forceinline__ uint4& operator*() const { return as<uint4>(); }
  // In one instruction. Through a reference, the compiler may load each word by itself.
  [[nodiscard]] __device__ __forceinline__ uint4 load() const { return **this; }
  __device__ __forceinline__ SharedAddress operator+(unsigned bytes) const { return {address + bytes}; }
};

__device__ __forceinline__ SharedAddress keep_in_register(SharedAddress shared) {
  return {keep_in_register(shared.address)};
}

// Replaces `vector` if it `is_due`, without a branch.
__device__ __forceinline__ void load_into_if(uint4& vector, SharedAddress from, bool is_due) {
#ifdef __CUDA_ARCH__
  asm volatile("{\n.reg .pred due;\nsetp.ne.b32 due, %5, 0;\n@due ld.shared.v4.b32 {%0,%1,%2,%3}, [%4];\n}"
               : "+r"(vector.x), "+r"(vector.y), "+r"(vector.z), "+r"(vector.w)
               : "r"(from.address), "r"(int{is_due}));
#else
  if (is_due) vector = from.load();
#endif
}

// Starts to copy vector `index` of a tensor to shared memory, or zeros if it does not exist. `Cached` keeps
// it in the L1 cache too. Before Ampere there is no such instruction, and the copy is done on return.
template <bool Cached = false>
__device__ __forceinline__ void cp_async(SharedAddress to, const void* tensor, unsigned index, bool exists) {
  const uint4* from = static_cast<const uint4*>(tensor) + index;
#if defined(CNNBENCH_EMULATOR)
  emulator::cp_async(&*to, exists ? *from : uint4{});
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const int bytes = exists ? 16 : 0;
  if constexpr (Cached) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to.address), "l"(from), "r"(bytes));
  } else {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to.address), "l"(from),
                 "r"(bytes));
  }
#else
  *to = exists ? __ldg(from) : uint4{};
#endif
}

// The same if it `is_due`, without a branch.
__device__ __forceinline__ void cp_async_if(bool is_due, SharedAddress to, const void* tensor, unsigned index,
                                            bool exists) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile(
      "{\n.reg .pred due;\nsetp.ne.b32 due, %3, 0;\n@due cp.async.cg.shared.global.L2::128B [%0], [%1], 16, "
      "%2;\n}" ::"r"(to.address),
      "l"(static_cast<const uint4*>(tensor) + index), "r"(exists ? 16 : 0), "r"(int{is_due}));
#else
  const uint4 vector = load_if(static_cast<const uint4*>(tensor) + index, is_due && exists);
#ifdef CNNBENCH_EMULATOR
  if (is_due) emulator::cp_async(&*to, vector);
#else
  if (is_due) *to = vector;
#endif
#endif
}

// Closes a group of this thread's copies.
__device__ __forceinline__ void cp_async_commit() {
#if defined(CNNBENCH_EMULATOR)
  emulator::cp_async_commit();
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for this thread's groups but the latest `Pending`.
template <int Pending>
__device__ __forceinline__ void cp_async_wait() {
#if defined(CNNBENCH_EMULATOR)
  emulator::cp_async_wait(Pending);
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// For the oldest stage of a pipeline that has a group for each, and starts the next only afterwards.
__device__ __forceinline__ void cp_async_wait_for_stage(int pipeline) {
  if (pipeline <= 2) cp_async_wait<0>();
  if (pipeline == 3) cp_async_wait<1>();
  if (pipeline == 4) cp_async_wait<2>();
  cp_async_wait<3>();
}

// Loads four matrices of eight 16-byte rows, from Turing on. Lane 8 * m + r names row r of matrix m. Each
// lane gets the word of each matrix, or of its 16-bit transpose, that an MMA wants of it.
template <bool Transposed = false>
__device__ __forceinline__ uint4 ldmatrix([[maybe_unused]] SharedAddress row) {
  unsigned words[4] = {};
#ifdef CNNBENCH_EMULATOR
  const uint4 own = row.load();
  const auto& rows = emulator::exchange({own.x, own.y, own.z, own.w});
  for (int m = 0; m < 4; ++m) {
    const auto value = [&](int r, int column) {
      return rows[8 * m + r][column / 2] >> column % 2 * 16 & 0xFFFFU;
    };
    const int pair = 2 * group_member();
    words[m] = Transposed ? value(pair, lane_group()) | value(pair + 1, lane_group()) << 16U
                          : rows[8 * m + lane_group()][group_member()];
  }
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(row.address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(row.address)
                 : "memory");
  }
#endif
  return make_uint4(words[0], words[1], words[2], words[3]);
}

}  // namespace cnnbench::kernels
