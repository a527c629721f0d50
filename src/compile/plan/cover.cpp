#include "compile/plan/cover.h"

#include <algorithm>
#include <queue>
#include <stdexcept>
#include <utility>

namespace cnnbench::compile {

Cover::Cover(const StepGraph& graph, const Limits& limits, std::span<const KernelType> types)
    : graph_(graph),
      limits_(limits),
      types_(types),
      regions_(graph.operations.size()),
      holders_(graph.operations.size()),
      readers_(graph.tensors.size()) {
  for (int index = 0; index < std::ssize(regions_); ++index) change(index, without_kernel(index, {index}));
  if (!settle()) throw std::logic_error("an operation that no kernel runs");
  commit();
}

int Cover::owner(int operation) const {
  if (operation < 0 || holders_[operation].empty()) return -1;
  return std::ranges::min(holders_[operation], {}, [&](int region) { return position(region); });
}

void Cover::set(int region, Entry entry) {
  for (const int operation : regions_[region].operations) std::erase(holders_[operation], region);
  for (const TensorId tensor : regions_[region].reads) std::erase(readers_[tensor], region);
  regions_[region] = std::move(entry);
  for (const int operation : regions_[region].operations) holders_[operation].push_back(region);
  for (const TensorId tensor : regions_[region].reads) readers_[tensor].push_back(region);
}

// Those that share an operation with it, or make what it reads, may now have more or less to store.
void Cover::change(int region, Entry entry) {
  const Entry& old = regions_[region];
  const auto unsettle = [&](int operation) {
    if (operation >= 0) unsettled_.insert(holders_[operation].begin(), holders_[operation].end());
  };
  if (entry.operations != old.operations) {
    unsettled_.insert(region);
    for (const Entry* either : {&old, &std::as_const(entry)})
      std::ranges::for_each(either->operations, unsettle);
  }
  for (const auto& [one, other] : {std::pair(&old.reads, &std::as_const(entry).reads),
                                   std::pair(&std::as_const(entry).reads, &old.reads)}) {
    for (const TensorId tensor : *one) {
      if (std::ranges::count(*other, tensor) == 0) unsettle(graph_[tensor].producer);
    }
  }
  before_.try_emplace(region, old);
  set(region, std::move(entry));
}

// Until it has a kernel, a region counts as reading all that its operations do. Otherwise what makes those
// tensors could be dropped before it is settled.
Cover::Entry Cover::without_kernel(int region, std::vector<int> its_operations) const {
  Entry entry{.operations = std::move(its_operations), .insisted = regions_[region].insisted};
  for (const int operation : entry.operations) {
    for (const TensorId input : graph_.operations[operation].operands.inputs) {
      const bool is_made_here = std::ranges::binary_search(entry.operations, graph_[input].producer);
      if (!is_made_here && std::ranges::count(entry.reads, input) == 0) entry.reads.push_back(input);
    }
  }
  return entry;
}

void Cover::copy(int region, std::span<const int> added) {
  std::set<int> all(added.begin(), added.end());
  all.insert(operations(region).begin(), operations(region).end());
  if (all.size() > operations(region).size())
    change(region, without_kernel(region, {all.begin(), all.end()}));
}

void Cover::take(int region, std::span<const int> added) {
  for (const int operation : added) {
    for (const int holder : std::vector(holders_[operation])) {
      if (holder == region) continue;
      std::vector<int> rest = operations(holder);
      std::erase(rest, operation);
      change(holder, without_kernel(holder, std::move(rest)));
    }
  }
  copy(region, added);
}

void Cover::split_off(std::span<const int> removed) {
  const auto free = std::ranges::find_if(
      regions_, [](const Entry& entry) { return entry.operations.empty() && entry.insisted == nullptr; });
  if (!removed.empty() && free != regions_.end()) take(static_cast<int>(free - regions_.begin()), removed);
}

void Cover::insist_on(int region, const KernelType& type) {
  Entry entry = regions_[region];
  entry.insisted = &type;
  change(region, std::move(entry));
  unsettled_.insert(region);
}

// From its last operation to its first, since each may be needed only by a later one.
Region Cover::needed_part(int region) const {
  Region part;
  std::vector<TensorId> used;
  for (auto index = operations(region).rbegin(); index != operations(region).rend(); ++index) {
    const Operands& operands = graph_.operations[*index].operands;
    bool is_needed = operands.outputs.empty();
    for (const TensorId output : operands.outputs) {
      is_needed |= std::ranges::count(used, output) > 0;
      const bool is_read =
          std::ranges::any_of(readers_[output], [&](int reader) { return reader != region; });
      if (owner(*index) != region || !(is_read || graph_[output].kept)) continue;
      part.stored.push_back(output);
      is_needed = true;
    }
    if (!is_needed) continue;
    part.operations.insert(part.operations.begin(), *index);
    used.insert(used.end(), operands.inputs.begin(), operands.inputs.end());
  }
  return part;
}

// A convolution stays with the kernel that timing chose, if that can run it.
std::optional<Kernel> Cover::first_kernel(const Entry& entry, const Region& wanted) const {
  const auto convolution =
      std::ranges::find_if(wanted.operations, [&](int any) { return graph_.as<op::Convolve>(any); });
  const auto kernel_of = [&](const KernelType& type) {
    const bool is_its_kind = convolution == wanted.operations.end()
                                 ? !type.suits
                                 : type.suits && type.suits(graph_.as<op::Convolve>(*convolution)->shape);
    return is_its_kind ? Kernel::match(graph_, limits_, type, wanted) : std::nullopt;
  };
  if (entry.insisted != nullptr) {
    if (std::optional<Kernel> kernel = kernel_of(*entry.insisted)) return kernel;
  }
  for (const KernelType& type : types_) {
    if (std::optional<Kernel> kernel = kernel_of(type)) return kernel;
  }
  return std::nullopt;
}

void Cover::settle(int region) {
  const Region wanted = needed_part(region);
  const Entry& old = regions_[region];
  const bool is_as_wanted =
      old.kernel && old.kernel->region() == wanted && old.operations == wanted.operations;
  if (is_as_wanted && (old.insisted == nullptr || old.insisted == &old.kernel->type())) return;
  // If it finds no kernel now, others may yet settle in a way that gives it one.
  Entry entry = without_kernel(region, wanted.operations);
  if (!wanted.operations.empty()) entry.kernel = first_kernel(entry, wanted);
  if (entry.kernel) entry.reads = entry.kernel->needs().reads;
  change(region, std::move(entry));
}

// Readers go before writers, since what they read is what those must store.
bool Cover::settle() {
  while (!unsettled_.empty()) {
    // A region has the number of an operation that it once had, so that order is nearly the step's own.
    const int region = *unsettled_.rbegin();
    unsettled_.erase(region);
    settle(region);
  }
  return std::ranges::all_of(before_, [&](const auto& changed) {
    const Entry& entry = regions_[changed.first];
    const auto is_made = [&](TensorId read) {
      return graph_[read].producer < 0 || owner(graph_[read].producer) >= 0;
    };
    return entry.operations.empty() || (entry.kernel && std::ranges::all_of(entry.reads, is_made));
  });
}

std::set<int> Cover::followers(int region) const {
  std::set<int> found;
  if (operations(region).empty()) return found;
  for (const TensorId tensor : kernel(region).region().stored)
    found.insert(readers_[tensor].begin(), readers_[tensor].end());
  return found;
}

bool Cover::has_cycle() const {
  enum class Visit { not_yet, under_way, done };
  std::vector<Visit> visits(regions_.size());
  std::vector<std::pair<int, bool>> pending;  // with whether its followers have been visited
  for (const auto& [region, old] : before_) pending.emplace_back(region, false);
  while (!pending.empty()) {
    const auto [region, is_finished] = pending.back();
    pending.pop_back();
    if (!is_finished && visits[region] == Visit::under_way) return true;
    if (is_finished || visits[region] == Visit::done) {
      visits[region] = Visit::done;
      continue;
    }
    visits[region] = Visit::under_way;
    pending.emplace_back(region, true);
    if (operations(region).empty()) continue;
    for (const TensorId tensor : kernel(region).region().stored) {
      for (const int reader : readers_[tensor]) pending.emplace_back(reader, false);
    }
  }
  return false;
}

double Cover::saving(const std::function<double(const Kernel&)>& cost) const {
  double saved = 0;
  for (const auto& [region, old] : before_) {
    if (old.kernel) saved += cost(*old.kernel);
    if (regions_[region].kernel) saved -= cost(*regions_[region].kernel);
  }
  return saved;
}

void Cover::undo() {
  for (auto& [region, old] : before_) set(region, std::move(old));
  before_.clear();
  unsettled_.clear();
}

std::vector<Kernel> Cover::in_order() const {
  std::vector<int> awaited(regions_.size());
  for (int region = 0; region < std::ssize(regions_); ++region) {
    for (const int follower : followers(region)) ++awaited[follower];
  }
  std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> ready;
  for (int region = 0; region < std::ssize(regions_); ++region) {
    if (!operations(region).empty() && awaited[region] == 0) ready.emplace(position(region), region);
  }
  std::vector<Kernel> kernels;
  while (!ready.empty()) {
    const int region = ready.top().second;
    ready.pop();
    kernels.push_back(kernel(region));
    for (const int follower : followers(region)) {
      if (--awaited[follower] == 0) ready.emplace(position(follower), follower);
    }
  }
  if (std::ranges::any_of(awaited, [](int count) { return count > 0; }))
    throw std::logic_error("a plan with a cycle");
  return kernels;
}

}  // namespace cnnbench::compile
