#include "compile/merge/listing.h"

#include <algorithm>

namespace cnnbench::compile {
namespace {

bool touches(const Uses& uses, const Region& region, bool writing) {
  return std::ranges::any_of(
      uses, [&](const Use& use) { return use.region.buffer == region.buffer && use.writes() == writing; });
}

}  // namespace

bool conflict(const Uses& earlier, const Uses& later) {
  return std::ranges::any_of(later, [&](const Use& use) {
    return touches(earlier, use.region, true) || (use.writes() && touches(earlier, use.region, false));
  });
}

Listing::Listing(Program& program, const NetworkLayout& layout) : program_(program), layout_(layout) {
  list_uses();
}

void Listing::list_uses() {
  uses_.clear();
  for (const Instruction& instruction : program_.instructions) uses_.push_back(instruction.uses());
}

std::optional<int> Listing::find(ValueId node, Pass pass) const {
  for (int place = 0; place < std::ssize(uses_); ++place) {
    const auto* convolve = as<launch::Convolve>(place);
    if (convolve != nullptr && convolve->node == node && convolve->shape.pass == pass) return place;
  }
  return std::nullopt;
}

std::optional<int> Listing::writer(const Region& region, int before) const {
  for (int place = before - 1; place >= 0; --place) {
    if (touches(uses_[place], region, true)) return place;
  }
  return std::nullopt;
}

Listing::Readers Listing::readers(const Region& region, int after) const {
  Readers found;
  for (int place = after + 1; place < std::ssize(uses_); ++place) {
    if (touches(uses_[place], region, false))
      (as<launch::Show>(place) != nullptr ? found.shows : found.launches).push_back(place);
    if (touches(uses_[place], region, true)) break;
  }
  return found;
}

Region Listing::new_buffer(std::int64_t bytes) {
  program_.buffers.push_back({.bytes = bytes});
  return {static_cast<int>(program_.buffers.size()) - 1, 0, bytes};
}

// A group runs in its last member's place. What lies between its members and depends on one waits until then.
std::optional<std::vector<const Instruction*>> Listing::order_after(const Merge& merge) const {
  std::vector<const Instruction*> order;
  std::vector<const Instruction*> waiting;
  Uses of_members;
  Uses of_waiting;
  for (int place = 0; place < std::ssize(uses_); ++place) {
    if (merge.dropped.contains(place)) continue;
    const auto changed = merge.changed.find(place);
    const bool is_changed = changed != merge.changed.end();
    const Instruction& instruction = is_changed ? changed->second : (*this)[place];
    const auto group = std::ranges::find_if(
        merge.groups, [&](const Merge::Group& any) { return any.members.contains(place); });
    if (group == merge.groups.end() && of_members.empty()) {
      order.push_back(&instruction);
      continue;
    }
    const Uses uses = is_changed ? instruction.uses() : uses_[place];
    if (group == merge.groups.end()) {
      const bool waits = conflict(of_members, uses) || conflict(of_waiting, uses);
      (waits ? waiting : order).push_back(&instruction);
      if (waits) of_waiting.insert(of_waiting.end(), uses.begin(), uses.end());
      continue;
    }
    if (conflict(of_waiting, uses)) return std::nullopt;
    of_members.insert(of_members.end(), uses.begin(), uses.end());
    if (place != *group->members.rbegin()) continue;
    order.push_back(&group->merged);
    for (const Instruction& following : group->following) order.push_back(&following);
    order.insert(order.end(), waiting.begin(), waiting.end());
    waiting.clear();
    of_members.clear();
    of_waiting.clear();
  }
  return order;
}

void Listing::apply(const Merge& merge) {
  const std::vector<const Instruction*> order = order_after(merge).value();
  std::vector<Instruction> instructions;
  instructions.reserve(order.size());
  for (const Instruction* instruction : order) instructions.push_back(*instruction);
  program_.instructions = std::move(instructions);
  list_uses();
}

}  // namespace cnnbench::compile
