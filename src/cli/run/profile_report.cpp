#include "cli/run/profile_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/terminal/table.h"

namespace cnnbench {
namespace {

// One kernel, or several added up.
struct KernelTotal {
  std::string kind;
  int kernels = 0;
  double seconds = 0;
  double overlapped_seconds = 0;
  // The least time that the work could take at the card's measured peaks, by which of them is the limit.
  double arithmetic_seconds = 0;
  double memory_seconds = 0;

  void add(const KernelProfile& kernel, const RunRecord& run) {
    ++kernels;
    seconds += kernel.seconds;
    overlapped_seconds += kernel.overlapped_seconds;
    // With one peak missing, the other might be named as the limit of a kernel that it does not bound.
    if (!run.peak_tflops || !run.bandwidth_gb_s) return;
    const double arithmetic = kernel.flops / (1e12 * *run.peak_tflops);
    const double memory = kernel.bytes / (1e9 * *run.bandwidth_gb_s);
    (arithmetic > memory ? arithmetic_seconds : memory_seconds) += std::max(arithmetic, memory);
  }
};

std::string microseconds(double seconds) { return with_thousands(1e6 * seconds, 1); }

TextTable table_with_times(std::vector<TextTable::Column> columns) {
  columns.insert(columns.end(),
                 {{"µs", Align::right}, {"Share", Align::right}, {"Of limit", Align::right}, {"Limit"}});
  return TextTable(std::move(columns));
}

std::vector<TextTable::Cell> with_times(std::vector<TextTable::Cell> row, const KernelTotal& part,
                                        const KernelTotal& all) {
  const double least_seconds = part.arithmetic_seconds + part.memory_seconds;
  const bool has_limit = least_seconds > 0 && part.seconds > 0;
  const char* limit = part.memory_seconds == 0       ? "arithmetic"
                      : part.arithmetic_seconds == 0 ? "memory"
                                                     : "both";
  row.insert(row.end(), {{microseconds(part.seconds)},
                         {fmt::format("{:.1f}%", 100 * part.seconds / all.seconds)},
                         {has_limit ? fmt::format("{:.0f}%", 100 * least_seconds / part.seconds) : ""},
                         {has_limit ? limit : ""}});
  return row;
}

std::string kernel_table(const Profile& profile, const RunRecord& run, const KernelTotal& all) {
  TextTable table = table_with_times({{"#", Align::right}, {"Kernel"}, {"Provider"}});
  int number = 0;
  for (const KernelProfile& kernel : profile) {
    KernelTotal alone;
    alone.add(kernel, run);
    table.add(with_times({{std::to_string(++number)}, {kernel.kernel}, {kernel.provider}}, alone, all),
              fmt::format("{}", fmt::join(kernel.nodes, ", ")));
  }
  return table.render();
}

std::string kind_table(const Profile& profile, const RunRecord& run, const KernelTotal& all) {
  std::vector<KernelTotal> kinds;
  for (const KernelProfile& kernel : profile) {
    const auto found = std::ranges::find(kinds, kernel.kind, &KernelTotal::kind);
    (found != kinds.end() ? *found : kinds.emplace_back(KernelTotal{kernel.kind})).add(kernel, run);
  }
  std::ranges::stable_sort(kinds, std::greater(), &KernelTotal::seconds);
  kinds.push_back(all);
  TextTable table = table_with_times({{"Kind"}, {"Kernels", Align::right}});
  for (const KernelTotal& kind : kinds)
    table.add(with_times({{kind.kind}, {std::to_string(kind.kernels)}}, kind, all));
  return table.render();
}

std::string what_the_limit_is(const RunRecord& run) {
  if (!run.peak_tflops || !run.bandwidth_gb_s) return "The card's limits could not be measured.";
  return fmt::format(
      "A kernel's limit is its arithmetic at the card's measured {:.1f} TFLOP/s or its memory traffic at {} "
      "GB/s, whichever takes longer.",
      *run.peak_tflops, with_thousands(*run.bandwidth_gb_s, 0));
}

std::string against_the_step(const KernelTotal& all, const RunRecord& run) {
  constexpr double usual_difference = 0.15;
  const double step_seconds = static_cast<double>(run.batch.value()) / run.images_per_second.value();
  const double own_seconds = all.seconds - all.overlapped_seconds;
  const double share = own_seconds / step_seconds;
  const std::string side_by_side =
      all.overlapped_seconds > 0
          ? fmt::format(", or {} µs where short ones run side by side", microseconds(own_seconds))
          : "";
  const char* reason = share > 1 + usual_difference   ? " Within a step, kernels can run side by side."
                       : share < 1 - usual_difference ? " A step also has gaps between its kernels."
                                                      : "";
  return fmt::format("The kernels add up to {} µs{}, which is {:.0f}% of the timed step's {} µs.{}",
                     microseconds(all.seconds), side_by_side, 100 * share, microseconds(step_seconds),
                     reason);
}

}  // namespace

std::string profile_report(const Profile& profile, const RunRecord& run) {
  KernelTotal all{"all"};
  for (const KernelProfile& kernel : profile) all.add(kernel, run);
  return coloured("The kernels of one step, each above the layers that it computes", Colour::bold) + '\n' +
         kernel_table(profile, run, all) + '\n' + kind_table(profile, run, all) +
         wrapped(what_the_limit_is(run)) + wrapped(against_the_step(all, run));
}

}  // namespace cnnbench
