// mma.sync: a warp multiplies A, of 16 rows, by B, of 8 columns, and adds the result to fp32 accumulators.
//
// K comes in slices of 16 bytes: eight values of 16 bits, or four in tf32. Lane 4 * group + member holds word
// `member` of a slice of A's rows `group` (upper) and `group + 8` (lower), and of B's column `group`. It gets
// the sums of those two rows for columns 2 * member and 2 * member + 1.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernels/tile/access.cuh"
#include "kernels/tile/warp.cuh"

namespace cnnbench::kernels {

// Upper even, upper odd, lower even, lower odd.
using Accumulators = Array<float, 4>;

// Products of bytes are summed as integers.
template <class T>
using AccumulatorsOf = Array<std::conditional_t<sizeof(T) == 1, int, float>, 4>;

#define CNNBENCH_ACCUMULATORS "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])

// Tensor cores cut the low bits of an fp32 operand off, which would bias every product. Half a step more
// makes that a rounding. The result is good for nothing but an MMA.
__device__ __forceinline__ unsigned rounded_for_tf32(unsigned bits) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
  return bits;
#else
  return isnan(__uint_as_float(bits)) ? bits : bits + 0x1000U;
#endif
}

__device__ __forceinline__ uint4 rounded_for_tf32(const uint4& words) {
  return make_uint4(rounded_for_tf32(words.x), rounded_for_tf32(words.y), rounded_for_tf32(words.z),
                    rounded_for_tf32(words.w));
}

// One slice of 16-bit values: m16n8k8, from Turing on, and in bf16 from Ampere on.
template <class T>
__device__ __forceinline__ void mma_one_slice([[maybe_unused]] Accumulators& sums,
                                              [[maybe_unused]] unsigned upper,
                                              [[maybe_unused]] unsigned lower,
                                              [[maybe_unused]] unsigned column) {
#if defined(CNNBENCH_EMULATOR)
  const auto stored = bits_as<Array<T, 6>>(Array<unsigned, 3>{{upper, lower, column}});
  float terms[6];
  for (int i = 0; i < 6; ++i) terms[i] = static_cast<float>(stored[i]);
  emulator::multiply_on_warp(sums.at, terms);
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
  if constexpr (std::is_same_v<T, __half>) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : CNNBENCH_ACCUMULATORS
        : "r"(upper), "r"(lower), "r"(column));
  } else {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : CNNBENCH_ACCUMULATORS
        : "r"(upper), "r"(lower), "r"(column));
#endif
  }
#endif
}

// Two slices: m16n8k16 in 16 bits, and m16n8k8 in tf32, for which T is float. `a` is the upper and the lower
// row of the first slice, then of the second, as ldmatrix gives them.
template <class T>
__device__ __forceinline__ void mma([[maybe_unused]] Accumulators& sums, [[maybe_unused]] const uint4& a,
                                    [[maybe_unused]] unsigned first, [[maybe_unused]] unsigned second) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define CNNBENCH_MMA(shape_and_types)                                                                  \
  asm("mma.sync.aligned." shape_and_types ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : CNNBENCH_ACCUMULATORS                                                                          \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(first), "r"(second))
  if constexpr (std::is_same_v<T, __half>) {
    CNNBENCH_MMA("m16n8k16.row.col.f32.f16.f16");
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    CNNBENCH_MMA("m16n8k16.row.col.f32.bf16.bf16");
  } else {
    CNNBENCH_MMA("m16n8k8.row.col.f32.tf32.tf32");
  }
#undef CNNBENCH_MMA
#else
  if constexpr (sizeof(T) == 2) {
    mma_one_slice<T>(sums, a.x, a.y, first);
    mma_one_slice<T>(sums, a.z, a.w, second);
  } else {
#ifdef CNNBENCH_EMULATOR
    const auto cut = [](unsigned bits) { return __uint_as_float(bits & ~0x1FFFU); };
    emulator::multiply_on_warp(sums.at, {cut(a.x), cut(a.z), cut(a.y), cut(a.w), cut(first), cut(second)});
#endif
  }
#endif
}

#undef CNNBENCH_ACCUMULATORS

// Adds the products of four bytes of type T and four signed ones, from sm_61 on.
template <class T>
__device__ __forceinline__ int dp4a([[maybe_unused]] unsigned a, [[maybe_unused]] unsigned b, int sum) {
#if defined(CNNBENCH_EMULATOR)
  for (int i = 0; i < 4; ++i) sum += bits_as<Array<T, 4>>(a)[i] * bits_as<Array<std::int8_t, 4>>(b)[i];
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
  if constexpr (std::is_signed_v<T>) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  } else {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  }
#endif
  return sum;
}

// Two slices of bytes: m16n8k32, which Turing does in four parts. A's are of type T. At most one side is
// unsigned.
template <class T, class OfB = std::int8_t>
__device__ __forceinline__ void mma([[maybe_unused]] Array<int, 4>& sums, [[maybe_unused]] const uint4& a,
                                    [[maybe_unused]] unsigned first, [[maybe_unused]] unsigned second) {
#if defined(CNNBENCH_EMULATOR)
  // A few dozen products of bytes add up exactly in fp32.
  Accumulators part{};
  const auto rows = bits_as<Array<T, 16>>(a);
  const auto column = bits_as<Array<OfB, 8>>(make_uint2(first, second));
  for (int k = 0; k < 8; k += 2) {
    const int at = k + k / 4 * 4;
    emulator::multiply_on_warp(part.at, {1.0F * rows[at], 1.0F * rows[at + 1], 1.0F * rows[at + 4],
                                         1.0F * rows[at + 5], 1.0F * column[k], 1.0F * column[k + 1]});
  }
  for (int i = 0; i < 4; ++i) sums[i] += static_cast<int>(part[i]);
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
#if __CUDA_ARCH__ >= 800
#define CNNBENCH_MMA(type)                                         \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." type                \
      ".s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(first), "r"(second))
#else
#define CNNBENCH_MMA(type)                                                              \
  for (int part = 0; part < 4; ++part)                                                  \
  asm("mma.sync.aligned.m8n8k16.row.col.s32." type ".s32 {%0,%1}, {%2}, {%3}, {%0,%1};" \
      : "+r"(sums[part % 2 * 2]), "+r"(sums[part % 2 * 2 + 1])                          \
      : "r"(bits_as<Array<unsigned, 4>>(a)[part]), "r"(part < 2 ? first : second))
#endif
  if constexpr (std::is_unsigned_v<T>) {
    CNNBENCH_MMA("u8.s8");
  } else if constexpr (std::is_unsigned_v<OfB>) {
    CNNBENCH_MMA("s8.u8");
  } else {
    CNNBENCH_MMA("s8.s8");
  }
#undef CNNBENCH_MMA
#endif
}

}  // namespace cnnbench::kernels
