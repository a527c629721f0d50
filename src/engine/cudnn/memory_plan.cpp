#include "engine/cudnn/memory_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace cnnbench::cudnn {

std::vector<Lifetime> lifetimes_of(const Program& program) {
  const auto count = static_cast<int>(program.operations.size());
  std::map<int, int> awaited_at;
  for (int time = 0; time < count; ++time) {
    const Operation& operation = program.operations[time];
    if (operation.action == Action::await_weight_gradient) awaited_at[operation.layer] = time;
  }
  std::vector<Lifetime> lifetimes;
  for (const std::int64_t bytes : program.buffer_bytes) lifetimes.push_back({bytes, count, -1});
  for (int time = 0; time < count; ++time) {
    const Operation& operation = program.operations[time];
    const bool on_side = operation.is_weight_gradient() && awaited_at.contains(operation.layer);
    for (const Buffer buffer : operation.buffers()) {
      if (buffer == no_buffer) continue;
      Lifetime& lifetime = lifetimes.at(buffer);
      lifetime.first = std::min(lifetime.first, time);
      lifetime.last = std::max(lifetime.last, on_side ? awaited_at[operation.layer] : time);
    }
  }
  return lifetimes;
}

// A training step is nearly a stack: what is made first is needed last. So the longest lives go lowest, and
// each buffer takes the lowest gap that is free for all of its life.
Arena pack_buffers(std::span<const Lifetime> lifetimes) {
  std::vector<int> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](int i) { return lifetimes[i].last - lifetimes[i].first; });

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

std::int64_t arena_bytes(const NetworkLayout& layout, int images, const Economy& economy) {
  return pack_buffers(lifetimes_of(build_program(layout, images, economy))).bytes;
}

std::span<const Economy> economies() {
  constexpr std::int64_t megabyte = 1 << 20;
  static constexpr std::array all{
      Economy{.workspace_bytes = 1024 * megabyte},
      Economy{.workspace_bytes = 256 * megabyte},
      Economy{.overlap = false, .workspace_bytes = 256 * megabyte},
      Economy{.recompute_all = true, .workspace_bytes = 256 * megabyte},
      Economy{.recompute_all = true, .overlap = false, .workspace_bytes = 256 * megabyte},
      Economy{.recompute_all = true, .overlap = false, .workspace_bytes = 32 * megabyte}};
  return all;
}

Economy choose_economy(const NetworkLayout& layout, int images, std::int64_t available_bytes) {
  for (const Economy& economy : economies()) {
    if (arena_bytes(layout, images, economy) <= available_bytes) return economy;
  }
  return economies().back();
}

std::vector<std::string> economy_notes(const NetworkLayout& layout, int images, const Economy& economy) {
  // An economy that leaves the buffers as they are costs this network nothing.
  const std::vector<std::int64_t> buffers = build_program(layout, images, economy).buffer_bytes;
  const auto differs_from = [&](const Economy& other) {
    return build_program(layout, images, other).buffer_bytes != buffers;
  };
  std::vector<std::string> notes;
  if (differs_from({false, economy.overlap, economy.workspace_bytes})) {
    notes.emplace_back("for lack of memory, all normalised activations were recomputed in the backward pass");
  }
  if (!economy.overlap) notes.emplace_back("for lack of memory, weight gradients were not overlapped");
  if (differs_from({economy.recompute_all, economy.overlap, economies().front().workspace_bytes})) {
    notes.push_back(fmt::format("for lack of memory, convolutions were held to {} MB of workspace",
                                economy.workspace_bytes >> 20));
  }
  return notes;
}

}  // namespace cnnbench::cudnn
