// Runs CUDA kernels on the CPU, so that their indexing is tested where there is no GPU. It says nothing about
// speed or about races between streams: work runs at once, in the order that it is queued.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace cnnbench::emulator {

// What the emulated card reports. Tests may change it.
struct Card {
  int compute_capability = 90;
  int multiprocessors = 2;
  std::size_t shared_bytes = std::size_t{99} * 1024;
  std::size_t memory_bytes = std::size_t{8} << 30U;
  std::string name = "Emulated";
};
Card& card();

// Runs `work` now, or at each launch of the graph that is being captured. For stand-ins of library calls too.
void enqueue(std::function<void()> work);

// Moves the events' clock on. A kernel takes a microsecond and all else no time, so that timings repeat.
void spend(double seconds);

void launch(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream,
            std::function<void()> kernel, unsigned cluster_blocks = 1);

// The rest is for the running kernel.
struct Position {
  uint3 thread;
  uint3 block;
  dim3 block_size;
  dim3 grid_size;
};
extern Position position;

// Starts as NaNs in every block.
void* shared_memory();
// The same from `address` on. The launch fails if these bytes lie beyond it.
void* shared_at(std::size_t address, std::size_t bytes);
int lane();
void block_barrier();
void cluster_barrier();
// Calls `work` with the shared memory of another of the cluster's blocks.
void in_block(unsigned its_rank, const std::function<void()>& work);
void named_barrier(unsigned name, unsigned threads);
// Lets other warps run meanwhile. A launch throws if none of them can go on.
void wait_until(const std::function<bool()>& holds);

// A copy spoils its destination when it starts, and arrives only when its thread waits for its group. So a
// wrong wait count gives a wrong answer, as does a copy over what is still being read.
void cp_async(uint4* to, const uint4& value);
void cp_async_commit();
void cp_async_wait(int pending_groups);

// Waits for the warp, and returns what each lane offered.
using Offer = std::array<std::uint32_t, 12>;
const std::array<Offer, 32>& exchange(const Offer& offer);

// An m16n8k8 tensor-core product. A lane gives two terms each of its upper row, its lower row and its column.
void multiply_on_warp(float (&sums)[4], const float (&terms)[6]);

}  // namespace cnnbench::emulator
