// A cluster's threads are fibers. Each warp runs on to its next barrier before the next warp starts, so that
// a missing barrier gives a wrong answer.
#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <deque>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tests/emulator/emulator.h"

namespace cnnbench::emulator {

Position position;

namespace {

constexpr std::size_t stack_bytes = std::size_t{128} * 1024;
constexpr std::size_t guard_words = 64;
constexpr std::size_t lanes = 32;

enum class Waiting { for_nothing, for_warp, for_block, for_cluster, for_condition, finished };

struct Copy {
  uint4* to;
  uint4 value;
  int group;
};

struct Fiber {
  std::vector<char> stack = std::vector<char>(stack_bytes);
  std::jmp_buf resume{};
  Waiting waiting = Waiting::finished;
  const std::function<bool()>* condition = nullptr;
  unsigned exchanges = 0;
  std::deque<Copy> copies;
  int committed_groups = 0;
};

std::deque<Fiber> fibers;
std::size_t running = 0;
std::jmp_buf scheduler;
const std::function<void()>* running_kernel = nullptr;
std::vector<std::vector<uint4>> shared_words;  // for each block of the cluster
std::size_t reached_bytes = 0;                 // of shared memory, by `shared_at`
std::size_t rank = 0;                          // of the block whose shared memory is in use
// Two sets for each warp, since a lane may offer again before its neighbour has read.
std::vector<std::array<std::array<Offer, lanes>, 2>> offers;
std::array<unsigned, 16> named_arrivals;

// swapcontext would make a system call at every switch.
// NOLINTBEGIN(cert-err52-cpp)
[[gnu::noinline]] void switch_to(std::jmp_buf& from, std::jmp_buf& to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void yield(Waiting waiting) {
  fibers[running].waiting = waiting;
  switch_to(fibers[running].resume, scheduler);
}

void fiber_main() {
  for (;;) {
    yield(Waiting::finished);
    (*running_kernel)();
  }
}

[[gnu::noinline]] void add_fiber() {
  running = fibers.size();
  Fiber& fiber = fibers.emplace_back();
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {fiber.stack.data(), 0, stack_bytes};
  makecontext(&context, fiber_main, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}
// NOLINTEND(cert-err52-cpp)

// Lets the threads go on if all that have not finished are waiting for this. Returns whether it did.
bool release(std::size_t first, std::size_t end, Waiting barrier) {
  bool is_awaited = false;
  for (std::size_t thread = first; thread < end; ++thread) {
    is_awaited |= fibers[thread].waiting == barrier;
    if (fibers[thread].waiting != barrier && fibers[thread].waiting != Waiting::finished) return false;
  }
  for (std::size_t thread = first; thread < end; ++thread) {
    if (fibers[thread].waiting == barrier) fibers[thread].waiting = Waiting::for_nothing;
  }
  return is_awaited;
}

// As far as it can go without other warps. Returns whether it ran at all.
bool run_warp(std::size_t first, std::size_t end) {
  const dim3 size = position.block_size;
  bool has_run = false;
  do {
    for (running = first; running < end; ++running) {
      Fiber& fiber = fibers[running];
      const bool is_ready = fiber.waiting == Waiting::for_condition ? (*fiber.condition)()
                                                                    : fiber.waiting == Waiting::for_nothing;
      if (!is_ready) continue;
      const auto thread = static_cast<unsigned>(running) % (size.x * size.y * size.z);
      position.thread = {thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
      switch_to(scheduler, fiber.resume);
      has_run = true;
    }
  } while (release(first, end, Waiting::for_warp));
  return has_run;
}

void run_cluster(uint3 first_block, std::size_t block_threads, std::size_t shared_bytes) {
  for (std::vector<uint4>& words : shared_words)
    words.assign((shared_bytes + 15) / 16 + guard_words, uint4{~0U, ~0U, ~0U, ~0U});
  reached_bytes = 0;
  const std::size_t threads = shared_words.size() * block_threads;
  for (std::size_t thread = 0; thread < threads; ++thread) {
    fibers[thread].waiting = Waiting::for_nothing;
    fibers[thread].exchanges = 0;
    fibers[thread].copies.clear();
  }
  named_arrivals = {};
  for (bool has_run = true; has_run || release(0, threads, Waiting::for_cluster);) {
    has_run = false;
    for (rank = 0; rank < shared_words.size(); ++rank) {
      position.block = {first_block.x + static_cast<unsigned>(rank), first_block.y, first_block.z};
      const std::size_t end = (rank + 1) * block_threads;
      bool block_has_run = false;
      for (std::size_t first = end - block_threads; first < end; first += lanes)
        block_has_run |= run_warp(first, std::min(first + lanes, end));
      has_run |= block_has_run || release(end - block_threads, end, Waiting::for_block);
    }
  }
  if (!release(0, threads, Waiting::finished))
    throw std::logic_error("a block's threads wait at different barriers");
  if (reached_bytes > shared_bytes) throw std::logic_error("a kernel reached beyond its shared memory");
  for (const std::vector<uint4>& words : shared_words) {
    const auto guard = std::as_bytes(std::span(words)).subspan(shared_bytes);
    if (std::any_of(guard.begin(), guard.end(), [](std::byte byte) { return byte != std::byte{0xFF}; }))
      throw std::logic_error("a kernel wrote beyond its shared memory");
  }
}

}  // namespace

void launch(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t /*stream*/,
            std::function<void()> kernel, unsigned cluster_blocks) {
  const std::size_t threads = std::size_t{block.x} * block.y * block.z;
  if (threads == 0 || threads > 1024 || grid.y > 65535 || grid.z > 65535 ||
      shared_bytes > card().shared_bytes || grid.x % cluster_blocks != 0 ||
      (cluster_blocks > 1 && threads % lanes != 0)) {
    throw std::logic_error("a launch beyond the card's limits");
  }
  enqueue([=, kernel = std::move(kernel)] {
    while (fibers.size() < cluster_blocks * threads) add_fiber();
    offers.resize(fibers.size() / lanes + 1);
    shared_words.resize(cluster_blocks);
    spend(1e-6);
    running_kernel = &kernel;
    position.block_size = block;
    position.grid_size = grid;
    for (unsigned index = 0; index < grid.x * grid.y * grid.z; index += cluster_blocks)
      run_cluster({index % grid.x, index / grid.x % grid.y, index / grid.x / grid.y}, threads, shared_bytes);
  });
}

void* shared_memory() { return shared_words[rank].data(); }

void* shared_at(std::size_t address, std::size_t bytes) {
  reached_bytes = std::max(reached_bytes, address + bytes);
  const std::span all = std::as_writable_bytes(std::span(shared_words[rank]));
  return &all[address + bytes <= all.size() ? address : 0];
}

int lane() { return static_cast<int>(running % lanes); }

void block_barrier() { yield(Waiting::for_block); }

void cluster_barrier() { yield(Waiting::for_cluster); }

void in_block(unsigned its_rank, const std::function<void()>& work) {
  const std::size_t own = std::exchange(rank, its_rank);
  work();
  rank = own;
}

void wait_until(const std::function<bool()>& holds) {
  fibers[running].condition = &holds;
  if (!holds()) yield(Waiting::for_condition);
}

void named_barrier(unsigned name, unsigned threads) {
  const unsigned round = named_arrivals.at(name)++ / threads;
  wait_until([&] { return named_arrivals.at(name) / threads > round; });
}

void cp_async(uint4* to, const uint4& value) {
  *to = {~0U, ~0U, ~0U, ~0U};
  fibers[running].copies.push_back({to, value, fibers[running].committed_groups});
}

void cp_async_commit() { ++fibers[running].committed_groups; }

void cp_async_wait(int pending_groups) {
  Fiber& fiber = fibers[running];
  for (; !fiber.copies.empty() && fiber.copies.front().group < fiber.committed_groups - pending_groups;
       fiber.copies.pop_front()) {
    *fiber.copies.front().to = fiber.copies.front().value;
  }
}

const std::array<Offer, 32>& exchange(const Offer& offer) {
  auto& round = offers[running / lanes][fibers[running].exchanges++ % 2];
  round[running % lanes] = offer;
  yield(Waiting::for_warp);
  return round;
}

void multiply_on_warp(float (&sums)[4], const float (&terms)[6]) {
  Offer offer{};
  std::memcpy(offer.data(), terms, sizeof(terms));
  const auto& all = exchange(offer);
  const auto term = [&](int group, int index, int first) {
    float value = 0;
    std::memcpy(&value, &all[4 * group + index / 2][first + index % 2], sizeof(value));
    return value;
  };
  for (int sum = 0; sum < 4; ++sum) {
    for (int index = 0; index < 8; ++index) {
      sums[sum] += term(lane() / 4, index, sum / 2 * 2) * term(lane() % 4 * 2 + sum % 2, index, 4);
    }
  }
}

}  // namespace cnnbench::emulator
