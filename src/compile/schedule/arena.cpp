#include "compile/schedule/arena.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "compile/schedule/streams.h"

namespace cnnbench::compile {

std::vector<Lifetime> lifetimes_of(const Program& program) {
  const auto count = static_cast<int>(program.instructions.size());
  const auto preparations = static_cast<int>(program.preparations.size());
  std::vector<Lifetime> lifetimes(program.buffers.size(), {0, count, -preparations - 1});
  const auto lengthen = [&](int buffer, int first, int last) {
    if (program.buffers.at(buffer).space != Space::arena) return;
    Lifetime& life = lifetimes[buffer];
    life = {program.buffers[buffer].bytes, std::min(life.first, first), std::max(life.last, last)};
  };
  for (int time = -preparations; time < 0; ++time) {
    for (const Use& use : program.preparations[time + preparations].uses) lengthen(use.buffer, time, time);
  }
  const std::vector<int> running_from = first_overlapping(program);
  const std::vector<int> running_until = last_overlapping(program);
  for (int time = 0; time < count; ++time) {
    for (const Use& use : program.instructions[time].uses) {
      // What is there before the first step has to outlast every step.
      if (lifetimes[use.buffer].first < 0 || program.buffers[use.buffer].is_uploaded()) {
        lengthen(use.buffer, 0, count);
      } else {
        lengthen(use.buffer, running_from[time], running_until[time]);
      }
    }
  }
  for (const TensorId output : program.graph->other_outputs)
    lifetimes[(*program.graph)[output].buffer].last = count;
  return lifetimes;
}

namespace {

// In order of their rank, each buffer takes the lowest gap that is free for all of its life.
template <class Rank>
Arena packed_by(std::span<const Lifetime> lifetimes, const Rank& rank) {
  std::vector<int> order;
  for (int i = 0; i < std::ssize(lifetimes); ++i) {
    if (lifetimes[i].bytes > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater<>(), [&](int i) { return rank(lifetimes[i]); });

  Arena arena{std::vector<std::int64_t>(lifetimes.size())};
  std::vector<int> placed;  // by offset
  const auto offset_of = [&](int i) { return arena.offsets[i]; };
  for (const int next : order) {
    const Lifetime& life = lifetimes[next];
    std::int64_t offset = 0;
    for (const int other : placed) {
      if (lifetimes[other].last < life.first || lifetimes[other].first > life.last) continue;
      if (offset + life.bytes <= offset_of(other)) break;
      offset = std::max(offset, round_up(offset_of(other) + lifetimes[other].bytes, buffer_alignment));
    }
    arena.offsets[next] = offset;
    arena.bytes = std::max(arena.bytes, offset + life.bytes);
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), next);
  }
  return arena;
}

}  // namespace

// A training step is nearly a stack: what is made first is needed last. So the longest lives go lowest,
// unless that leaves gaps too small for the large buffers.
Arena pack_buffers(std::span<const Lifetime> lifetimes) {
  const auto length = [](const Lifetime& life) { return life.last - life.first + 1; };
  const std::array arenas{
      packed_by(lifetimes, length),
      packed_by(lifetimes, [&](const Lifetime& life) { return life.bytes * length(life); }),
      packed_by(lifetimes, [&](const Lifetime& life) { return std::pair(life.bytes, length(life)); })};
  return std::ranges::min(arenas, {}, &Arena::bytes);
}

Peak peak_of(std::span<const Lifetime> lifetimes) {
  std::map<int, std::int64_t> changes;
  for (const Lifetime& life : lifetimes) {
    changes[life.first] += life.bytes;
    changes[life.last + 1] -= life.bytes;
  }
  Peak peak;
  std::int64_t alive = 0;
  for (const auto& [time, change] : changes) {
    alive += change;
    if (alive > peak.bytes) peak = {time, alive};
  }
  return peak;
}

Peak place_buffers(Program& program) {
  const std::vector<Lifetime> own_lifetimes = lifetimes_of(program);
  std::vector<Lifetime> lifetimes = own_lifetimes;
  // An output that takes the place of a spent input lengthens that one's life, and has none of its own.
  std::vector<int> owners(lifetimes.size());
  std::iota(owners.begin(), owners.end(), 0);
  const std::vector<int> running_until = last_overlapping(program);
  std::vector<int> busy_until(lifetimes.size(), -1);  // with the instructions so far
  for (int time = 0; time < std::ssize(program.instructions); ++time) {
    for (const auto [output, input] : program.instructions[time].in_place) {
      const bool is_spent = lifetimes[owners[input]].last == time && own_lifetimes[input].last == time;
      // A life may also end here because another stream is reading the input until now.
      if (!is_spent || busy_until[input] >= time || owners[output] != output ||
          own_lifetimes[output].first != time)
        continue;
      owners[output] = owners[input];
      lifetimes[owners[input]].last = std::exchange(lifetimes[output], {}).last;
    }
    for (const Use& use : program.instructions[time].uses)
      busy_until[use.buffer] = std::max(busy_until[use.buffer], running_until[time]);
  }
  const Arena arena = pack_buffers(lifetimes);
  program.arena_bytes = arena.bytes;
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    if (program.buffers[i].space == Space::arena) program.buffers[i].offset = arena.offsets[owners[i]];
  }
  return peak_of(lifetimes);
}

}  // namespace cnnbench::compile
