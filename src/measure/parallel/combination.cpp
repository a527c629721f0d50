#include "measure/parallel/combination.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "measure/recording.h"
#include "record/flags.h"

namespace cnnbench {
namespace {

using RankResults = std::vector<RankResult>;

// Unknown if any rank's is.
template <class Number>
std::optional<Number> total_of(const RankResults& ranks, std::optional<Number> RunRecord::*field) {
  Number total = 0;
  for (const RankResult& rank : ranks) {
    const std::optional<Number>& value = rank.run.*field;
    if (!value) return std::nullopt;
    total += *value;
  }
  return total;
}

const RunRecord& with_most(const RankResults& ranks, RunRecord::Real RunRecord::*field) {
  return std::ranges::max_element(ranks, {}, [&](const RankResult& rank) { return rank.run.*field; })->run;
}

void combine_figures(RunRecord& run, const RankResults& ranks) {
  const RunRecord& slowest = with_most(ranks, &RunRecord::seconds);
  run.epoch_seconds = slowest.epoch_seconds;
  for (const auto field : {&RunRecord::seconds, &RunRecord::images_per_second, &RunRecord::score,
                           &RunRecord::tflops, &RunRecord::spread_percent, &RunRecord::drift_percent}) {
    run.*field = slowest.*field;
  }
  for (const auto field : {&RunRecord::peak_memory_mb, &RunRecord::timed_memory_mb, &RunRecord::check_error,
                           &RunRecord::max_temperature_c}) {
    run.*field = with_most(ranks, field).*field;
  }
  for (const auto field : {&RunRecord::final_loss, &RunRecord::communication_seconds})
    run.*field = total_of(ranks, field);
  if (run.communication_seconds) *run.communication_seconds /= static_cast<double>(ranks.size());
}

// A card that ranks share would be counted once for each.
void combine_card_totals(RunRecord& run, const RankResults& ranks, bool shared) {
  for (const auto field : {&RunRecord::energy_j, &RunRecord::peak_tflops}) {
    run.*field = shared ? std::nullopt : total_of(ranks, field);
  }
  for (const auto field : {&RunRecord::ecc_corrected, &RunRecord::ecc_uncorrected}) {
    if (!shared) run.*field = total_of(ranks, field);
  }
  if (shared) run.bandwidth_gb_s = std::nullopt;
  run.images_per_joule = run.peak_percent = std::nullopt;
  if (run.energy_j && run.images_processed)
    run.images_per_joule = static_cast<double>(*run.images_processed) / *run.energy_j;
  if (run.peak_tflops && run.tflops) run.peak_percent = 100 * *run.tflops / *run.peak_tflops;
}

void adopt_warnings(RunRecord& run, const RunRecord& own, const std::string& name, Progress& progress) {
  const auto lacks = [](const RunRecord::Texts& texts, const std::string& text) {
    return std::ranges::find(texts, text) == texts.end();
  };
  const auto remark = [&](const std::string& text) {
    run.plan_notes.push_back(fmt::format("{}: {}", name, text));
    progress.note(run.plan_notes.back());
  };
  for (const std::string& flag : own.flags) {
    if (flag == flag::shared_card.name && !lacks(run.flags, std::string(flag::ranks_share_gpu.name)))
      continue;
    if (lacks(run.flags, flag)) add_flag(run, Flag{flag});
    remark("flagged " + flag);
  }
  for (const std::string& note : own.plan_notes) {
    if (lacks(run.plan_notes, note)) remark(note);
  }
  for (const std::string& reason : own.throttle_reasons) {
    if (lacks(run.throttle_reasons, reason)) run.throttle_reasons.push_back(reason);
  }
}

std::vector<std::string> failures_of(const RankResults& ranks) {
  const auto agreeing = [&](const RankResult& rank) {
    return std::ranges::count(ranks, rank.weights_digest, &RankResult::weights_digest);
  };
  const auto usual = std::ranges::max_element(ranks, {}, agreeing);
  std::vector<std::string> failures;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    const auto& [placement, run, digest] = ranks[rank];
    if (!run.failure.empty()) {
      const bool repeated = !failures.empty() && failures.front().ends_with(run.failure);
      failures.push_back(rank_name(rank, placement) +
                         (repeated ? " failed in the same way." : " failed. " + run.failure));
    } else if (digest != usual->weights_digest && usual->run.failure.empty()) {
      failures.push_back(fmt::format(
          "{} ended with other weights than rank {}. Test each card with `cnnbench run --gpu all --soak 10`.",
          rank_name(rank, placement), usual - ranks.begin()));
    }
  }
  return failures;
}

}  // namespace

std::string digest_of(std::span<const float> values) {
  std::uint64_t digest = 0;
  for (const float value : values) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    // Each of these steps can be undone, so one difference cannot vanish.
    digest = (digest ^ bits) * 0x9E3779B97F4A7C15;
    digest ^= digest >> 29;
  }
  return fmt::format("{:016x}", digest);
}

RunRecord combine_ranks(const RankResults& ranks, Progress& progress) {
  RunRecord run = ranks.front().run;
  std::vector<RankPlacement> placements;
  for (const RankResult& rank : ranks) {
    placements.push_back(rank.placement);
    run.rank_cards.push_back(rank.run.card);
    run.rank_hosts.push_back(rank.placement.host);
    if (!rank.placement.uuid.empty()) run.rank_gpu_uuids.push_back(rank.placement.uuid);
    if (rank.run.checked == false) run.checked = false;
  }
  if (ranks.size() > 1) run.gpus = std::ssize(ranks);
  const bool shared = ranks_share_a_gpu(placements);
  if (shared) {
    std::erase(run.flags, flag::shared_card.name);
    add_flag(run, flag::ranks_share_gpu);
  }
  combine_figures(run, ranks);
  combine_card_totals(run, ranks, shared);
  for (int rank = 1; rank < std::ssize(ranks); ++rank) {
    adopt_warnings(run, ranks[rank].run, rank_name(rank, placements[rank]), progress);
  }
  if (const std::vector<std::string> failures = failures_of(ranks); !failures.empty()) {
    record_failure(run, fmt::format("{}", fmt::join(failures, "\n")));
  }
  return run;
}

}  // namespace cnnbench
