// Hopper's tensor memory accelerator. One thread starts the copy of a whole box of a tensor to shared memory,
// and what lies outside the tensor comes as zeros.
#pragma once

#include <cuda.h>

#include <stdexcept>

#include "kernels/tile/mbarrier.cuh"
#include "kernels/tile/mma.cuh"

namespace cnnbench::kernels {

// The axes are channels, columns, rows and images.
struct TensorBoxes {
  const void* data;
  std::uint64_t extents[4];
  std::uint64_t byte_strides[3];  // of all but the first axis
  unsigned box[4];                // its channels take 32, 64 or 128 bytes
  unsigned steps[4];              // a copy takes one in so many of a box's places
  unsigned value_bytes = 2;
  bool rounds_to_tf32 = false;  // as it copies, since tensor cores would cut the low bits off
};

// Rows of 32, 64 or 128 bytes are swizzled, so that the same vector of eight rows lies in eight different
// banks.
__device__ __forceinline__ SharedAddress swizzled(SharedAddress plain, unsigned row_bytes) {
  return {plain.address ^ (plain.address >> 3U & (row_bytes - 16))};
}

#if defined(CNNBENCH_WGMMA)
using TensorMap = CUtensorMap;

inline TensorMap tensor_map(const TensorBoxes& boxes) {
  static const auto encode = [] {
    void* function = nullptr;
    CNNBENCH_CUDA(
        cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault));
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();
  const unsigned row_bytes = boxes.value_bytes * boxes.box[0];
  // The L2 cache reads ahead, unless that would bring channels that are no part of a view.
  const bool is_dense = boxes.byte_strides[0] == boxes.value_bytes * boxes.extents[0] && boxes.steps[1] == 1;
  constexpr CUtensorMapDataType by_size[] = {CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                             CU_TENSOR_MAP_DATA_TYPE_UINT32};
  TensorMap map;
  if (encode == nullptr ||
      encode(&map, boxes.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : by_size[boxes.value_bytes / 2],
             4, const_cast<void*>(boxes.data), boxes.extents, boxes.byte_strides, boxes.box, boxes.steps,
             CU_TENSOR_MAP_INTERLEAVE_NONE,
             row_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                             : (row_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B),
             is_dense || boxes.value_bytes * boxes.extents[0] >= 128 ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B
                                                                     : CU_TENSOR_MAP_L2_PROMOTION_NONE,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    throw std::runtime_error("the driver refused a tensor map");
  }
  return map;
}
#else
using TensorMap = TensorBoxes;
inline TensorMap tensor_map(const TensorBoxes& boxes) { return boxes; }
#endif

__device__ __forceinline__ void prefetch_map([[maybe_unused]] const TensorMap& map) {
  CNNBENCH_ON_HOPPER(asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory"));
}

// The corner may lie outside the tensor. The barrier counts the bytes.
__device__ __forceinline__ void copy_box([[maybe_unused]] SharedAddress to,
                                         [[maybe_unused]] const TensorMap& map, [[maybe_unused]] int channel,
                                         [[maybe_unused]] int x, [[maybe_unused]] int y,
                                         [[maybe_unused]] int image, [[maybe_unused]] Mbarrier barrier) {
#ifdef CNNBENCH_EMULATOR
  const unsigned lanes = 16 / map.value_bytes;
  if (to.address % 128 != 0 || channel % lanes != 0 || *std::max_element(map.box, map.box + 4) > 256)
    throw std::logic_error("a box that TMA would refuse");
  unsigned bytes = 0;
  for (unsigned n = 0; n < map.box[3]; ++n) {
    for (unsigned down = 0; down < map.box[2]; down += map.steps[2]) {
      for (unsigned across = 0; across < map.box[1]; across += map.steps[1]) {
        for (unsigned c = 0; c < map.box[0]; c += lanes, bytes += 16) {
          const unsigned at[] = {channel + c, x + across, y + down, image + n};
          bool exists = true;
          std::uint64_t offset = 0;
          for (int axis = 0; axis < 4; ++axis) {
            exists = exists && at[axis] < map.extents[axis];
            offset += at[axis] * (axis == 0 ? map.value_bytes : map.byte_strides[axis - 1]);
          }
          auto words = exists ? load_shared<Array<unsigned, 4>>(static_cast<const char*>(map.data) + offset)
                              : Array<unsigned, 4>{};
          for (unsigned& word : words.at) word = map.rounds_to_tf32 ? rounded_for_tf32(word) : word;
          *swizzled(to + bytes, map.value_bytes * map.box[0]) = bits_as<uint4>(words);
        }
      }
    }
  }
  barrier.count(0, -static_cast<int>(bytes));
#endif
  CNNBENCH_ON_HOPPER(
      asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, "
                   "{%2,%3,%4,%5}], [%6];" ::"r"(to.address),
                   "l"(&map), "r"(channel), "r"(x), "r"(y), "r"(image), "r"(barrier.place.address)
                   : "memory"));
}

// Whole vectors, as they lie.
__device__ __forceinline__ void copy_bytes([[maybe_unused]] SharedAddress to,
                                           [[maybe_unused]] const void* from, [[maybe_unused]] unsigned bytes,
                                           [[maybe_unused]] Mbarrier barrier) {
#ifdef CNNBENCH_EMULATOR
  std::memcpy(&*to, from, bytes);
  barrier.count(0, -static_cast<int>(bytes));
#endif
  CNNBENCH_ON_HOPPER(asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          to.address),
      "l"(from), "r"(bytes), "r"(barrier.place.address)
      : "memory"));
}

}  // namespace cnnbench::kernels
