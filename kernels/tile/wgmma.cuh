// wgmma: on Hopper, four warps multiply 64 rows of A by B, both in shared memory. Each warp's accumulators
// are laid out as for mma.sync, and the products run while the warps go on.
#pragma once

#include "kernels/tile/mma.cuh"
#include "kernels/tile/tma.cuh"

namespace cnnbench::kernels {

#if defined(CNNBENCH_WGMMA) || defined(CNNBENCH_EMULATOR)
inline constexpr bool is_built_for_wgmma = true;
#else
inline constexpr bool is_built_for_wgmma = false;
#endif

// Where an operand lies, in blocks of eight rows. Adding to `low` moves it on by so many vectors.
struct MatrixDescriptor {
  unsigned low;
  unsigned high;

  // Rows as TMA leaves them. The swizzle follows from each address alone, so the first may be any of them.
  __device__ __forceinline__ static MatrixDescriptor of_swizzled(SharedAddress first, unsigned row_bytes,
                                                                 unsigned block_stride) {
    const unsigned mode = row_bytes == 128 ? 1 : (row_bytes == 64 ? 2 : 3);
    return {(first.address & 0x3FFFFU) >> 4U, mode << 30U | block_stride >> 4U};
  }
  // A vector of each row, side by side, and their second vectors `slice_bytes` further on.
  __device__ __forceinline__ static MatrixDescriptor of_slices(SharedAddress first, unsigned slice_bytes) {
    return {slice_bytes << 12U | (first.address & 0x3FFFFU) >> 4U, 8};
  }

  // For an operand that is transposed: each of TMA's rows holds some of its rows for one value of K, and the
  // next so many lie `next_bytes` further on. K then comes in blocks of eight.
  __device__ __forceinline__ static MatrixDescriptor of_transposed(SharedAddress first, unsigned row_bytes,
                                                                   unsigned next_bytes,
                                                                   unsigned block_stride) {
    return of_swizzled(first, row_bytes, block_stride) + (next_bytes << 12U);
  }

  __device__ __forceinline__ MatrixDescriptor operator+(unsigned vectors) const {
    return {low + vectors, high};
  }

#ifdef CNNBENCH_EMULATOR
  template <class T, bool Transposed>
  [[nodiscard]] T at(unsigned index, unsigned k) const {
    const unsigned row_bytes = high >> 30U == 0 ? 16 : 256 >> (high >> 30U);
    const unsigned block_stride = (high & 0x3FFFU) * 16;
    const unsigned leading = (low >> 16U) * 16;
    const unsigned along = (Transposed ? index : k) * sizeof(T);
    const unsigned across = Transposed ? k : index;
    const SharedAddress plain{(low & 0x3FFFU) * 16 + across / 8 * block_stride + across % 8 * row_bytes +
                              along / row_bytes * leading + along % row_bytes};
    return swizzled(plain, row_bytes).template as<T>();
  }

  template <class T, bool Transposed>
  [[nodiscard]] Array<float, 32 / sizeof(T)> row(unsigned index) const {
    Array<float, 32 / sizeof(T)> values;
    for (unsigned k = 0; k < 32 / sizeof(T); ++k) {
      values[k] = at<T, Transposed>(index, k);
      if (sizeof(T) == 4) values[k] = __uint_as_float(__float_as_uint(values[k]) & ~0x1FFFU);
    }
    return values;
  }
#endif
};

// Goes between changes to the accumulators and the wgmma that adds to them.
__device__ __forceinline__ void wgmma_fence() {
  CNNBENCH_ON_HOPPER(asm volatile("wgmma.fence.sync.aligned;" ::: "memory"));
}
__device__ __forceinline__ void wgmma_commit() {
  CNNBENCH_ON_HOPPER(asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"));
}
// For all the groups that were committed, but the latest `Pending`.
template <int Pending = 0>
__device__ __forceinline__ void wgmma_wait() {
  CNNBENCH_ON_HOPPER(asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory"));
#ifdef CNNBENCH_EMULATOR
  __syncwarp();
#endif
}

// The warps of a warpgroup give up registers, or wait to get those that others gave up.
template <int Registers>
__device__ __forceinline__ void shrink_registers() {
#if defined(CNNBENCH_WGMMA) && defined(__CUDA_ARCH__)
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
#endif
}
template <int Registers>
__device__ __forceinline__ void grow_registers() {
#if defined(CNNBENCH_WGMMA) && defined(__CUDA_ARCH__)
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
#endif
}

// Keeps the compiler from moving its own uses of the accumulators past this point.
template <class Sum, int Fragments, int Products>
__device__ __forceinline__ void pin(Array<Sum, 4> (&sums)[Fragments][Products]) {
#pragma unroll
  for (int i = 0; i < 4 * Fragments * Products; ++i) {
    [[maybe_unused]] Sum& sum = sums[i / 4 / Products][i / 4 % Products][i % 4];
    if constexpr (std::is_same_v<Sum, int>) {
      CNNBENCH_ON_HOPPER(asm volatile("" : "+r"(sum)::"memory"));
    } else {
      CNNBENCH_ON_HOPPER(asm volatile("" : "+f"(sum)::"memory"));
    }
  }
}

// clang-format off
#define CNNBENCH_1_PRODUCT(as, i) as(sums[i][0]), as(sums[i][1]), as(sums[i][2]), as(sums[i][3])
#define CNNBENCH_2_PRODUCTS(as, i) CNNBENCH_1_PRODUCT(as, i), CNNBENCH_1_PRODUCT(as, i + 1)
#define CNNBENCH_4_PRODUCTS(as, i) CNNBENCH_2_PRODUCTS(as, i), CNNBENCH_2_PRODUCTS(as, i + 2)
#define CNNBENCH_8_PRODUCTS(as, i) CNNBENCH_4_PRODUCTS(as, i), CNNBENCH_4_PRODUCTS(as, i + 4)
#define CNNBENCH_N16 "%0,%1,%2,%3,%4,%5,%6,%7"
#define CNNBENCH_N32 CNNBENCH_N16 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define CNNBENCH_N64 CNNBENCH_N32 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define CNNBENCH_N96 CNNBENCH_N64 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define CNNBENCH_N128 CNNBENCH_N96 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define CNNBENCH_N192 CNNBENCH_N128 ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79" \
  ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define CNNBENCH_N256 CNNBENCH_N192 ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111" \
  ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define CNNBENCH_16_PRODUCTS(as, i) CNNBENCH_8_PRODUCTS(as, i), CNNBENCH_8_PRODUCTS(as, i + 8)
// The two forms of A and B, given the numbers of the first five operands after the accumulators.
#define CNNBENCH_FROM_SHARED(i, j, k, l, m) "%" #i ", %" #j
#define CNNBENCH_FROM_SHARED_INPUTS "l"(bits_as<std::uint64_t>(a)), "l"(bits_as<std::uint64_t>(b))
#define CNNBENCH_FROM_REGISTERS(i, j, k, l, m) "{%" #i ",%" #j ",%" #k ",%" #l "}, %" #m
#define CNNBENCH_FROM_REGISTERS_INPUTS "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(bits_as<std::uint64_t>(b))
#define CNNBENCH_WGMMA_OF(n, types, options, form, numbers, ...)                                             \
  if constexpr (8 * Products == n)                                                                           \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n types " {" CNNBENCH_N##n "}, " form numbers options  \
                 : __VA_ARGS__ : form##_INPUTS);
#define CNNBENCH_WGMMAS_OF(form, as, types, options)                                                                             \
  CNNBENCH_WGMMA_OF(16, types, options, form, (8, 9, 10, 11, 12), CNNBENCH_2_PRODUCTS(as, 0))                                    \
  CNNBENCH_WGMMA_OF(32, types, options, form, (16, 17, 18, 19, 20), CNNBENCH_4_PRODUCTS(as, 0))                                  \
  CNNBENCH_WGMMA_OF(64, types, options, form, (32, 33, 34, 35, 36), CNNBENCH_8_PRODUCTS(as, 0))                                  \
  CNNBENCH_WGMMA_OF(96, types, options, form, (48, 49, 50, 51, 52), CNNBENCH_8_PRODUCTS(as, 0), CNNBENCH_4_PRODUCTS(as, 8))      \
  CNNBENCH_WGMMA_OF(128, types, options, form, (64, 65, 66, 67, 68), CNNBENCH_16_PRODUCTS(as, 0))                                \
  CNNBENCH_WGMMA_OF(192, types, options, form, (96, 97, 98, 99, 100), CNNBENCH_16_PRODUCTS(as, 0), CNNBENCH_8_PRODUCTS(as, 16))  \
  CNNBENCH_WGMMA_OF(256, types, options, form, (128, 129, 130, 131, 132), CNNBENCH_16_PRODUCTS(as, 0), CNNBENCH_16_PRODUCTS(as, 16))
// clang-format on

// Over 32 bytes of K. T is float for tf32, and B's bytes are always signed. Only 16-bit operands can be
// transposed, and then both are.
template <class T, bool Transposed = false, int Products>
__device__ __forceinline__ void wgmma([[maybe_unused]] AccumulatorsOf<T> (&sums)[Products],
                                      [[maybe_unused]] MatrixDescriptor a,
                                      [[maybe_unused]] MatrixDescriptor b) {
  static_assert(Products == 2 || Products % 8 == 0 || (Products % 4 == 0 && Products < 16));
#if defined(CNNBENCH_EMULATOR)
  constexpr int depth = 32 / sizeof(T);
  const unsigned upper = warp_index() % 4 * 16 + lane_group();
  const Array<float, depth> rows[] = {a.row<T, Transposed>(upper), a.row<T, Transposed>(upper + 8)};
  for (int column = 0; column < 2 * Products; ++column) {
    const Array<float, depth> terms = b.row<std::conditional_t<sizeof(T) == 1, std::int8_t, T>, Transposed>(
        column / 2 * 8 + 2 * group_member() + column % 2);
    for (int k = 0; k < 2 * depth; ++k)
      sums[column / 2][k / depth * 2 + column % 2] +=
          static_cast<std::decay_t<decltype(sums[0][0])>>(rows[k / depth][k % depth] * terms[k % depth]);
  }
#elif defined(CNNBENCH_WGMMA) && defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_SHARED, "+r", "k32.s32.u8.s8", ", 1;")
  } else if constexpr (std::is_same_v<T, std::int8_t>) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_SHARED, "+r", "k32.s32.s8.s8", ", 1;")
  } else if constexpr (std::is_same_v<T, float>) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_SHARED, "+f", "k8.f32.tf32.tf32", ", 1, 1, 1;")
  } else if constexpr (std::is_same_v<T, __half> && Transposed) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_SHARED, "+f", "k16.f32.f16.f16", ", 1, 1, 1, 1, 1;")
  } else if constexpr (std::is_same_v<T, __half>) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_SHARED, "+f", "k16.f32.f16.f16", ", 1, 1, 1, 0, 0;")
  } else if constexpr (Transposed) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_SHARED, "+f", "k16.f32.bf16.bf16", ", 1, 1, 1, 1, 1;")
  } else {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_SHARED, "+f", "k16.f32.bf16.bf16", ", 1, 1, 1, 0, 0;")
  }
#endif
}

// The same with each warp's 16 rows of A in its registers, as mma.sync has them. Only B can be transposed.
template <class T, bool Transposed = false, int Products>
__device__ __forceinline__ void wgmma([[maybe_unused]] AccumulatorsOf<T> (&sums)[Products],
                                      [[maybe_unused]] const uint4& a, [[maybe_unused]] MatrixDescriptor b) {
#if defined(CNNBENCH_EMULATOR)
  for (int product = 0; product < Products; ++product) {
    constexpr unsigned in_a_word = 4 / sizeof(T);
    Array<T, 2 * in_a_word> column;
    for (unsigned i = 0; i < 2 * in_a_word; ++i)
      column[i] = b.at<T, Transposed>(8 * product + lane_group(),
                                      (i / in_a_word * 4 + group_member()) * in_a_word + i % in_a_word);
    mma<T>(sums[product], a, bits_as<uint2>(column).x, bits_as<uint2>(column).y);
  }
#elif defined(CNNBENCH_WGMMA) && defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_REGISTERS, "+r", "k32.s32.u8.s8", ", 1;")
  } else if constexpr (std::is_same_v<T, std::int8_t>) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_REGISTERS, "+r", "k32.s32.s8.s8", ", 1;")
  } else if constexpr (std::is_same_v<T, __half> && Transposed) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_REGISTERS, "+f", "k16.f32.f16.f16", ", 1, 1, 1, 1;")
  } else if constexpr (std::is_same_v<T, __half>) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_REGISTERS, "+f", "k16.f32.f16.f16", ", 1, 1, 1, 0;")
  } else if constexpr (Transposed) {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_REGISTERS, "+f", "k16.f32.bf16.bf16", ", 1, 1, 1, 1;")
  } else {
    CNNBENCH_WGMMAS_OF(CNNBENCH_FROM_REGISTERS, "+f", "k16.f32.bf16.bf16", ", 1, 1, 1, 0;")
  }
#endif
}

}  // namespace cnnbench::kernels
