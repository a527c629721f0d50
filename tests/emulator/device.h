// CUDA's built-in variables and functions, for .cu files that the host compiler builds.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "tests/emulator/emulator.h"

#define CNNBENCH_EMULATOR
#undef __launch_bounds__
#define __launch_bounds__(...)

inline const uint3& threadIdx = cnnbench::emulator::position.thread;
inline const uint3& blockIdx = cnnbench::emulator::position.block;
inline const dim3& blockDim = cnnbench::emulator::position.block_size;
inline const dim3& gridDim = cnnbench::emulator::position.grid_size;

using std::isfinite;
using std::isnan;
using std::max;
using std::min;

template <class To, class From>
To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof(to));
  return to;
}

inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }

// glibc has a function of the first name.
#define __expf(x) std::exp(x)
inline float __fdividef(float dividend, float divisor) { return dividend / divisor; }

inline float rsqrtf(float value) { return 1 / std::sqrt(value); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32U | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) result |= (bytes >> (selector >> 4 * i & 7U) * 8 & 0xFFU) << 8 * i;
  return result;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class T>
T __ldcs(const T* address) {
  return *address;
}

template <class T>
T __ldcg(const T* address) {
  return *address;
}

inline void __threadfence() {}
inline void __syncthreads() { cnnbench::emulator::block_barrier(); }
inline void __syncwarp(unsigned /*mask*/ = ~0U) { cnnbench::emulator::exchange({}); }

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, int source) {
  return same_bits<T>(cnnbench::emulator::exchange({same_bits<unsigned>(value)})[source % 32][0]);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return __shfl_sync(mask, value, cnnbench::emulator::lane() ^ distance);
}

template <class T>
T atomicMin(T* address, T value) {
  return std::exchange(*address, std::min(*address, value));
}

template <class T>
T atomicOr(T* address, T value) {
  return std::exchange(*address, *address | value);
}

template <class T>
T atomicAdd(T* address, T value) {
  return std::exchange(*address, *address + value);
}

inline unsigned atomicInc(unsigned* address, unsigned last) {
  return std::exchange(*address, *address >= last ? 0 : *address + 1);
}
