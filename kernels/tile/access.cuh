// Memory accesses of up to 16 bytes at a time.
#pragma once

#include <type_traits>

#include "kernels/launch.cuh"
#include "kernels/tile/bits.cuh"

namespace cnnbench::kernels {

template <class T, int Size>
struct Array {
  T at[Size];

  __device__ __forceinline__ T& operator[](int index) { return at[index]; }
  __device__ __forceinline__ const T& operator[](int index) const { return at[index]; }
};

// The widest access that divides `Bytes`. Addresses must be aligned to it.
template <int Bytes>
using Word = std::conditional_t<
    Bytes % 16 == 0, uint4,
    std::conditional_t<Bytes % 8 == 0, uint2,
                       std::conditional_t<Bytes % 4 == 0, unsigned,
                                          std::conditional_t<Bytes == 2, unsigned short, unsigned char>>>>;

template <class T>
using Words = Array<Word<sizeof(T)>, sizeof(T) / sizeof(Word<sizeof(T)>)>;

template <class T>
__device__ __forceinline__ T load_shared(const void* address) {
  Words<T> words;
#pragma unroll
  for (unsigned i = 0; i < sizeof(T) / sizeof(words[0]); ++i)
    words[i] = static_cast<const Word<sizeof(T)>*>(address)[i];
  return bits_as<T>(words);
}

// What is never read again is the first to leave the L2 cache.
enum class Reuse { later, never };

// What is reused goes through the read-only cache, the only one that older cards give to global memory.
template <class T, Reuse ItsReuse = Reuse::later>
__device__ __forceinline__ T load_global(const void* address, int word_stride = 1) {
  Words<T> words;
#pragma unroll
  for (unsigned i = 0; i < sizeof(T) / sizeof(words[0]); ++i) {
    const auto* word = static_cast<const Word<sizeof(T)>*>(address) + i * word_stride;
    if constexpr (ItsReuse == Reuse::never) {
      words[i] = __ldcs(word);
    } else {
      words[i] = __ldg(word);
    }
  }
  return bits_as<T>(words);
}

template <class T>
__device__ __forceinline__ void store(void* address, const T& value) {
  const auto words = bits_as<Words<T>>(value);
#pragma unroll
  for (unsigned i = 0; i < sizeof(T) / sizeof(words[0]); ++i)
    static_cast<Word<sizeof(T)>*>(address)[i] = words[i];
}

// A vector of global memory, or zeros. For these loads and stores the compiler would branch round the
// address's arithmetic, and a few warps cannot hide a branch for every vector.
__device__ __forceinline__ uint4 load_if(const void* address, bool exists) {
  uint4 vector{};
#ifdef __CUDA_ARCH__
  asm volatile(
      "{\n.reg .pred exists;\nsetp.ne.b32 exists, %5, 0;\n@exists ld.global.v4.b32 {%0,%1,%2,%3}, [%4];\n}"
      : "+r"(vector.x), "+r"(vector.y), "+r"(vector.z), "+r"(vector.w)
      : "l"(address), "r"(int{exists}));
#else
  if (exists) vector = *static_cast<const uint4*>(address);
#endif
  return vector;
}

__device__ __forceinline__ float load_float_if(const float* address, bool exists) {
  float value = 0;
#ifdef __CUDA_ARCH__
  asm volatile("{\n.reg .pred exists;\nsetp.ne.b32 exists, %2, 0;\n@exists ld.global.nc.f32 %0, [%1];\n}"
               : "+f"(value)
               : "l"(address), "r"(int{exists}));
#else
  if (exists) value = *address;
#endif
  return value;
}

__device__ __forceinline__ void store_if(uint4* address, const uint4& vector, bool exists) {
#ifdef __CUDA_ARCH__
  asm volatile(
      "{\n.reg .pred exists;\nsetp.ne.b32 exists, %5, 0;\n@exists st.global.v4.b32 [%4], {%0,%1,%2,%3};\n}" ::
          "r"(vector.x),
      "r"(vector.y), "r"(vector.z), "r"(vector.w), "l"(address), "r"(int{exists}));
#else
  if (exists) *address = vector;
#endif
}

__device__ __forceinline__ uint2 load_pair_if(const uint2* address, bool exists) {
  uint2 pair{};
#ifdef __CUDA_ARCH__
  asm volatile("{\n.reg .pred exists;\nsetp.ne.b32 exists, %3, 0;\n@exists ld.global.v2.b32 {%0,%1}, [%2];\n}"
               : "+r"(pair.x), "+r"(pair.y)
               : "l"(address), "r"(int{exists}));
#else
  if (exists) pair = *address;
#endif
  return pair;
}

__device__ __forceinline__ void store_if(uint2* address, const uint2& pair, bool exists) {
#ifdef __CUDA_ARCH__
  asm volatile(
      "{\n.reg .pred exists;\nsetp.ne.b32 exists, %3, 0;\n@exists st.global.v2.b32 [%2], {%0,%1};\n}" ::"r"(
          pair.x),
      "r"(pair.y), "l"(address), "r"(int{exists}));
#else
  if (exists) *address = pair;
#endif
}

__device__ __forceinline__ unsigned load_byte_if(const std::uint8_t* address, bool exists) {
  unsigned value = 0;
#ifdef __CUDA_ARCH__
  asm volatile("{\n.reg .pred exists;\nsetp.ne.b32 exists, %2, 0;\n@exists ld.global.u8 %0, [%1];\n}"
               : "+r"(value)
               : "l"(address), "r"(int{exists}));
#else
  if (exists) value = *address;
#endif
  return value;
}

__device__ __forceinline__ void store_byte_if(std::uint8_t* address, unsigned value, bool exists) {
#ifdef __CUDA_ARCH__
  asm volatile(
      "{\n.reg .pred exists;\nsetp.ne.b32 exists, %2, 0;\n@exists st.global.u8 [%1], %0;\n}" ::"r"(value),
      "l"(address), "r"(int{exists}));
#else
  if (exists) *address = static_cast<std::uint8_t>(value);
#endif
}

// Returns how many blocks came before, and wraps round after `last`. Between two barriers, it lets the later
// blocks see all that this one has written.
__device__ __forceinline__ unsigned count_arrival(unsigned* counter, unsigned last) {
  unsigned before = 0;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(counter), "r"(last)
               : "memory");
#else
  __threadfence();
  before = atomicInc(counter, last);
  __threadfence();
#endif
  return before;
}

// The first `Threads` threads, of which this is `thread`, load consecutive items, with all rounds under way
// before any is used. Items from `count` on are zero.
template <class Item, int Threads, int Rounds, Reuse ItemReuse = Reuse::later>
__device__ __forceinline__ Array<Item, Rounds> load_rounds(const void* source, int count,
                                                           unsigned thread = threadIdx.x) {
  const Item* own = static_cast<const Item*>(source) + thread;
  const int left = thread < Threads ? count - static_cast<int>(thread) : 0;
  Array<Item, Rounds> items;
#pragma unroll
  for (int round = 0; round < Rounds; ++round) {
    items[round] = round * Threads < left ? load_global<Item, ItemReuse>(own + round * Threads) : Item{};
  }
  return items;
}

// Into the L2 cache.
__device__ __forceinline__ void prefetch_line([[maybe_unused]] const void* address,
                                              [[maybe_unused]] bool exists = true) {
#ifdef __CUDA_ARCH__
  asm volatile(
      "{\n.reg .pred exists;\nsetp.ne.b32 exists, %1, 0;\n@exists prefetch.global.L2 [%0];\n}" ::"l"(address),
      "r"(int{exists}));
#endif
}

__device__ __forceinline__ void prefetch_to_l1([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

// The block asks for these bytes to be brought into the L2 cache.
__device__ __forceinline__ void prefetch([[maybe_unused]] const void* address, [[maybe_unused]] int bytes) {
#ifdef __CUDA_ARCH__
  constexpr int line = 128;
#pragma unroll 1
  for (int offset = threadIdx.x * line; offset < bytes; offset += blockDim.x * line) {
    prefetch_line(static_cast<const char*>(address) + offset);
  }
#endif
}

// The same for one of several blocks that share the work.
__device__ __forceinline__ void prefetch_share(const void* address, unsigned bytes, unsigned block,
                                               unsigned blocks) {
  const unsigned share = (bytes / blocks | 127U) + 1;
  const unsigned start = min(block * share, bytes);
  prefetch(static_cast<const char*>(address) + start, min(share, bytes - start));
}

}  // namespace cnnbench::kernels
