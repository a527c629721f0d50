// Packs a step's buffers into one arena by their lifetimes.
#pragma once

#include <span>
#include <vector>

#include "compile/schedule/program.h"

namespace cnnbench::compile {

// A buffer is alive from instruction `first` to instruction `last`, both included. The preparations count
// up to -1.
struct Lifetime {
  std::int64_t bytes = 0;
  int first = 0;
  int last = -1;
};

// One for each buffer. It lasts until the main stream has waited for its last user. Those outside the arena
// have no bytes.
std::vector<Lifetime> lifetimes_of(const Program& program);

struct Arena {
  std::vector<std::int64_t> offsets;
  std::int64_t bytes = 0;
};

Arena pack_buffers(std::span<const Lifetime> lifetimes);

// When the most bytes are alive.
struct Peak {
  int time = 0;
  std::int64_t bytes = 0;
};
Peak peak_of(std::span<const Lifetime> lifetimes);

// Sets the offsets of the arena's buffers, and its size.
Peak place_buffers(Program& program);

}  // namespace cnnbench::compile
