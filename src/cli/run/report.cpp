#include "cli/run/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "cli/terminal/table.h"
#include "hardware/verify/verdict.h"
#include "record/flags.h"

namespace cnnbench {
namespace {

template <class Number>
std::string figure(const std::optional<Number>& value, int decimals = 0) {
  return value ? with_thousands(static_cast<double>(*value), decimals) : "";
}

// A CPU trains a ResNet at a few images a second.
std::string speed_figure(const RunRecord::Real& value) { return figure(value, value < 100 ? 2 : 0); }

std::string latency_figure(const RunRecord::Real& ms) { return figure(ms, ms < 10 ? 3 : 1); }

std::string error_figure(const RunRecord::Real& error) { return error ? fmt::format("{:.2g}", *error) : ""; }

// Joins the parts that are known, each with its text before and after.
struct Part {
  std::string before, value, after;
};
std::string known_parts(std::initializer_list<Part> parts) {
  std::vector<std::string> known;
  for (const Part& part : parts) {
    if (!part.value.empty()) known.push_back(part.before + part.value + part.after);
  }
  return fmt::format("{}", fmt::join(known, ", "));
}

Colour status_colour(Status status) {
  return status == Status::ok ? Colour::green : status == Status::flagged ? Colour::yellow : Colour::red;
}

std::string soak_verdict(const RunRecord& run) {
  if (!run.soak_rounds) return "";
  if (run.soak_failed_round) return fmt::format("failed in round {}", *run.soak_failed_round);
  return fmt::format("passed: {} identical rounds in {} s", *run.soak_rounds, figure(run.soak_seconds));
}

std::string software_of(const RunRecord& run) {
  return known_parts({{"driver ", run.driver},
                      {"CUDA ", run.cuda},
                      {"cuDNN ", run.cudnn},
                      {"NCCL ", run.nccl},
                      {"PyTorch ", run.pytorch}});
}

std::string flag_explanations(const std::set<std::string>& flags) {
  std::string text;
  for (const std::string& name : flags)
    text += wrapped(fmt::format("Flagged {}: {}", name, explain_flag(name)), 2);
  return text;
}

const char* why_there_is_no_record(const Outcome& outcome) {
  return outcome.did_not_fit ? "does not fit" : "not run";
}

std::vector<TextTable::Cell> summary_row(const CaseResult& result) {
  const Case& subject = result.subject;
  std::vector<TextTable::Cell> row{
      {subject.workload->name},
      {subject.engine},
      {std::string(precision_name(subject.precision))},
      {std::to_string(result.outcome.record ? result.outcome.record->batch.value_or(0) : subject.batch)}};
  if (const std::optional<RunRecord>& run = result.outcome.record) {
    row.insert(row.end(), {{speed_figure(run->images_per_second)},
                           {speed_figure(run->score)},
                           {error_figure(run->output_error)},
                           {std::string(status_name(run->status)), status_colour(run->status)}});
  } else {
    row.insert(row.end(), {{}, {}, {}, {why_there_is_no_record(result.outcome), Colour::red}});
  }
  return row;
}

std::string device_of(const CaseResult& result) {
  const std::optional<Card>& card = result.subject.card;
  if (result.subject.ranks > 1)
    return fmt::format("{} {} ranks", *result.subject.ranks, card ? "GPU" : "CPU");
  return card ? fmt::format("GPU {}: {}", card->index, card->name) : "CPU";
}

std::string device_summary(std::span<const CaseResult> results) {
  TextTable table({{"Workload"},
                   {"Engine"},
                   {"Precision"},
                   {"Batch", Align::right},
                   {"Images/s", Align::right},
                   {"Score", Align::right},
                   {"Output error", Align::right},
                   {"Status"}});
  std::string software;
  std::set<std::string> flags;
  std::set<std::string> revisions;
  for (const CaseResult& result : results) {
    table.add(summary_row(result));
    if (const std::optional<RunRecord>& run = result.outcome.record) {
      if (software_of(*run).size() > software.size()) software = software_of(*run);
      if (run->engine_revision) revisions.insert(fmt::format("{} {}", run->engine, *run->engine_revision));
      flags.insert(run->flags.begin(), run->flags.end());
    }
  }
  return wrapped(known_parts({{"", device_of(results.front())}, {"", software}}), 2) + table.render() +
         (revisions.empty() ? "" : fmt::format("Engine revisions: {}\n", fmt::join(revisions, ", "))) +
         flag_explanations(flags);
}

}  // namespace

std::string run_report(const RunRecord& run) {
  TextTable table({{}, {}});
  const auto row = [&](const char* name, const std::string& value, Colour colour = Colour::none) {
    if (!value.empty()) table.add({{name}, {value, colour}});
  };
  if (run.rank_cards.empty()) row("Card", known_parts({{"", run.card}, {"", figure(run.vram_mb), " MB"}}));
  for (std::size_t rank = 0; rank < run.rank_cards.size(); ++rank) {
    row(fmt::format("Rank {}", rank).c_str(), run.rank_cards[rank] + ", on " + run.rank_hosts.at(rank));
  }
  row("Software", software_of(run));
  row("Input size", run.input_size);
  row("Network", known_parts({{"", figure(run.parameters), " parameters"},
                              {"", figure(run.multiply_adds), " multiply-adds an image"}}));
  row("Images", figure(run.images));
  row("Images processed",
      known_parts({{"", figure(run.images_processed)}, {"in ", figure(run.seconds, 2), " s"}}));
  row("Waiting for sums", known_parts({{"", figure(run.communication_seconds, 3), " s"}}));
  row("Size MB", figure(run.size_mb, 2));
  row(run.vram_mb ? "Peak GPU memory MB" : "Peak memory MB", figure(run.peak_memory_mb, 2));
  row("Images/s", known_parts({{"", speed_figure(run.images_per_second)},
                               {"spread ", run.images_per_second ? figure(run.spread_percent, 2) : "", "%"},
                               {"drift ", run.images_per_second ? figure(run.drift_percent, 2) : "", "%"}}));
  row("Latency", known_parts({{"median ", latency_figure(run.latency_ms), " ms"},
                              {"99th percentile ", latency_figure(run.latency_p99_ms), " ms"}}));
  row("Latency with copies",
      known_parts({{"median ", latency_figure(run.latency_with_copies_ms), " ms, from the host and back"}}));
  row("Output error", known_parts({{"", error_figure(run.output_error), ", against fp32"}}));
  // Rounded down, so that 100% means all of them.
  if (run.int8_percent)
    row("In int8", fmt::format("{:g}% of the multiply-adds", std::floor(10 * *run.int8_percent) / 10));
  row(run.int8_percent ? "TOP/s" : "TFLOP/s",
      known_parts(
          {{"", figure(run.tflops, run.tflops < 1 ? 3 : 1)},
           {"", figure(run.peak_percent), "% of the card's measured " + figure(run.peak_tflops, 1)}}));
  for (const std::string& kernel : run.occupancy)
    row(&kernel == run.occupancy.data() ? "Occupancy" : "", kernel);
  row("Memory bandwidth",
      known_parts({{"", figure(run.bandwidth_gb_s), " GB/s, as measured after the run"}}));
  row("Images per joule",
      known_parts({{"", figure(run.images_per_joule, 1),
                    run.energy_source == "counter" ? ", from the energy counter" : ", from sampled power"}}));
  row("Conditions", known_parts({{"", figure(run.sm_clock_mhz), " MHz"},
                                 {"", figure(run.power_w), " W"},
                                 {"up to ", figure(run.max_temperature_c), " °C"}}));
  row("Skipped updates", run.skipped_updates > 0 ? figure(run.skipped_updates) : "");
  row("Soak", soak_verdict(run), Colour::bold);
  row("Sustained speed",
      known_parts({{"", figure(run.soak_sustained_percent, 1), "% of the first round's"}}));
  row("Score", speed_figure(run.score), Colour::bold);
  row("Status", std::string(status_name(run.status)), status_colour(run.status));
  row("Run", run.id.substr(0, 8));
  const std::string revision = run.engine_revision ? fmt::format(" revision {}", *run.engine_revision) : "";
  const std::string title = safe_text(fmt::format("{} on {}{}, {}, batch {}", run.workload, run.engine,
                                                  revision, run.precision, run.batch.value_or(0)));
  return coloured(title, Colour::bold) + '\n' + table.render() +
         flag_explanations({run.flags.begin(), run.flags.end()});
}

std::string result_line(const CaseResult& result) {
  const std::optional<RunRecord>& run = result.outcome.record;
  if (!run) return fmt::format("{}: {}", result.subject.describe(), why_there_is_no_record(result.outcome));
  Case as_run = result.subject;
  as_run.batch = static_cast<int>(run->batch.value_or(as_run.batch));
  return fmt::format("{}: {}", as_run.describe(),
                     known_parts({{"", speed_figure(run->images_per_second), " images/s"},
                                  {"", latency_figure(run->latency_ms), " ms"},
                                  {"score ", speed_figure(run->score)},
                                  {"", std::string(status_name(run->status))}}));
}

std::string rough_duration(double seconds) {
  if (seconds < 85) return fmt::format("{} s", std::max(5L, 5 * std::lround(seconds / 5)));
  const long minutes = std::lround(seconds / 60);
  if (minutes < 90) return fmt::format("{} min", minutes);
  const long rounded = 10 * std::lround(seconds / 600);
  return fmt::format("{} h {} min", rounded / 60, rounded % 60);
}

std::vector<std::string> latency_tables(std::span<const CaseResult> results) {
  std::map<std::string, std::multimap<int, const RunRecord*>> by_title;
  for (const CaseResult& result : results) {
    const std::optional<RunRecord>& run = result.outcome.record;
    if (!run || !run->latency_ms) continue;
    by_title[fmt::format("Throughput against latency: {} on {}, {}, {}", run->workload, run->engine,
                         run->precision, device_of(result))]
        .emplace(result.subject.batch, &*run);
  }
  std::vector<std::string> tables;
  for (const auto& [title, runs] : by_title) {
    if (runs.begin()->first == runs.rbegin()->first) continue;
    TextTable table({{"Batch", Align::right},
                     {"Images/s", Align::right},
                     {"Median ms", Align::right},
                     {"99th percentile ms", Align::right},
                     {"With copies ms", Align::right}});
    for (const auto& [batch, run] : runs) {
      table.add({{std::to_string(batch)},
                 {speed_figure(run->images_per_second)},
                 {latency_figure(run->latency_ms)},
                 {latency_figure(run->latency_p99_ms)},
                 {latency_figure(run->latency_with_copies_ms)}});
    }
    tables.push_back(wrapped(title, 2) + table.render());
  }
  return tables;
}

std::string card_verdicts(std::span<const CaseResult> results) {
  // A failure says the most about a card, and after that the fp32 peak, which the catalogue has for all.
  const auto weight = [](const RunRecord& run) {
    return std::pair(run.status == Status::failed, run.precision == precision_name(Precision::fp32));
  };
  std::map<int, const RunRecord*> telling;
  for (const CaseResult& result : results) {
    if (!result.subject.card || !result.outcome.record) continue;
    const RunRecord::Texts& cards = result.outcome.record->rank_cards;
    if (std::set(cards.begin(), cards.end()).size() > 1) continue;  // the record is of no one card
    const RunRecord*& best = telling[result.subject.card->index];
    if (best == nullptr || weight(*result.outcome.record) >= weight(*best)) best = &*result.outcome.record;
  }
  std::string lines;
  for (const auto& [index, run] : telling)
    lines += wrapped((telling.size() > 1 ? fmt::format("GPU {}. ", index) : "") + verdict_line(*run), 2);
  return lines;
}

std::string run_summary(std::span<const CaseResult> results) {
  std::vector<std::string> tables;
  std::set<std::string> seen;
  for (const CaseResult& first : results) {
    if (!seen.insert(device_of(first)).second) continue;
    std::vector<CaseResult> own;
    std::ranges::copy_if(results, std::back_inserter(own),
                         [&](const CaseResult& result) { return device_of(result) == device_of(first); });
    tables.push_back(device_summary(own));
  }
  return fmt::format("{}", fmt::join(tables, "\n"));
}

}  // namespace cnnbench
