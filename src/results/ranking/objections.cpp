#include "results/ranking/objections.h"

#include <fmt/core.h>

#include <cmath>

#include "record/engine_names.h"
#include "record/fields.h"
#include "record/strings.h"
#include "record/workload_facts.h"
#include "results/ranking/speed_limit.h"

namespace cnnbench {
namespace {

using Real = RunRecord::Real;

// Winograd's convolutions and skipped zeros let a run seem to beat its card's peak, but not threefold.
constexpr double far_beyond = 3;

Real real_of(RunRecord::Integer value) { return value ? Real(static_cast<double>(*value)) : std::nullopt; }
Real product_of(Real a, Real b) { return a && b ? Real(*a * *b) : std::nullopt; }
Real quotient_of(Real a, Real b) { return a && b > 0 ? Real(*a / *b) : std::nullopt; }

// By more than a typed figure's rounding.
bool disagree(Real a, Real b, double rounding) {
  return a && b && std::abs(*a - *b) > 0.02 * std::max(*a, *b) + rounding;
}
bool exceeds(Real value, Real limit) { return value && limit > 0 && *value > *limit; }

Objection contradiction(const RunRecord& run, const char* reason,
                        std::initializer_list<std::string_view> names) {
  std::vector<std::string> figures;
  for (const Field& field : fields_named(names)) figures.push_back(labelled(field.name, field.text(run)));
  return {&flag::contradictory, reason, joined(figures, ", ")};
}

// Another tool may score the same network on a scale of its own.
Real score_scale(const RunRecord& run, const Series& series) {
  const auto facts = find_workload_facts(series.workload);
  const bool ours = run.imported_from.empty() ||
                    is_one_of(series.engine, {engine_name::cpu, engine_name::cudnn, engine_name::fused,
                                              engine_name::benchmark_cnn, engine_name::gpu_insights_ver1,
                                              engine_name::timm});
  return facts && ours ? Real(facts->score_per_image_per_second) : std::nullopt;
}

std::optional<Objection> status_contradiction(const RunRecord& run) {
  if (run.check_error > 1)
    return contradiction(run, "It has a score, though it failed its check.", {"check_error", "failure"});
  if (!run.failure.empty()) return contradiction(run, "It has a score, though it failed.", {"failure"});
  if (run.soak_rounds > 0)
    return contradiction(run, "It has a score, though it is a soak.", {"score", "soak_rounds"});
  if (run.status == Status::ok && !run.flags.empty())
    return contradiction(run, "Its status is ok, though it has flags.", {"status", "flags"});
  return std::nullopt;
}

std::optional<Objection> speed_contradiction(const RunRecord& run, Real scale) {
  if (run.seconds.value_or(1) <= 0 || run.images_per_second.value_or(1) <= 0 ||
      run.images_processed.value_or(1) <= 0) {
    return contradiction(run, "It has a score, though it took no time or did no work.",
                         {"seconds", "images_processed", "images_per_second"});
  }
  const Real scored = quotient_of(run.score, scale);
  const double score_rounding = 0.5 / scale.value_or(1);
  if (disagree(scored, run.images_per_second, std::max(0.5, score_rounding)))
    return contradiction(run, "Its score is not what its images/s give.", {"score", "images_per_second"});
  if (disagree(run.images_per_second ? run.images_per_second : scored,
               quotient_of(real_of(run.images_processed), run.seconds),
               run.images_per_second ? 0.5 : score_rounding)) {
    return contradiction(run, "Its speed is not what its images and seconds give.",
                         {"score", "images_per_second", "images_processed", "seconds"});
  }
  // With --seconds the last epoch may be cut short, so fewer images are no contradiction.
  if (exceeds(real_of(run.images_processed),
              product_of(real_of(run.images), product_of(real_of(run.epochs), 1.02)))) {
    return contradiction(run, "It processed more images than its epochs hold.",
                         {"images_processed", "images", "epochs"});
  }
  if (exceeds(run.latency_ms, run.latency_p99_ms)) {
    return contradiction(run, "Its median latency is above its 99th percentile.",
                         {"latency_ms", "latency_p99_ms"});
  }
  return std::nullopt;
}

std::optional<Objection> setting_contradiction(const RunRecord& run, const Series& series,
                                               const Hardware& card) {
  if (!run.task.empty() && !series.workload.empty() && run.task != task_of(series.workload))
    return contradiction(run, "Its task is not its workload's.", {"task", "workload"});
  if (run.imported_from.empty() && series.precision == "int8" && task_of(series.workload) == "train")
    return contradiction(run, "It says that it trained in int8, which is for inference only.",
                         {"workload", "precision"});
  if (exceeds(run.int8_percent, 100))
    return contradiction(run, "It did more than all of its work in int8.", {"int8_percent"});
  const Real memory = product_of(run.vram_mb, 1.1 * static_cast<double>(card.gpus));
  // A segmenter's size counts a label for each pixel, which only training holds.
  const bool holds_its_size = task_of(series.workload) == "train";
  if (!card.mixed &&
      ((holds_its_size && exceeds(run.size_mb, memory)) || exceeds(run.peak_memory_mb, memory))) {
    return contradiction(run, "It held more memory than its card has.",
                         {"size_mb", "peak_memory_mb", "vram_mb"});
  }
  // The energy counter and the sampled power can differ a good deal on a short run.
  if (card.gpus == 1 && exceeds(run.images_per_joule,
                                product_of(quotient_of(run.images_per_second, run.power_w), far_beyond))) {
    return contradiction(run, "Its images per joule are not what its speed and power give.",
                         {"images_per_joule", "images_per_second", "power_w"});
  }
  return std::nullopt;
}

std::optional<Objection> excess_speed(const RunRecord& run, const Series& series, const Hardware& card,
                                      Real scale) {
  constexpr double least_multiply_adds = 1000;
  const auto facts = find_workload_facts(series.workload);
  const double forward =
      facts ? facts->forward_multiply_adds.value_or(least_multiply_adds) : least_multiply_adds;
  // Training adds two gradients to each forward product.
  const double flops = 2 * forward * (task_of(series.workload) == "train" ? 3 : 1);
  const double speed = run.images_per_second.value_or(quotient_of(run.score, scale).value_or(0));
  const double needed = std::max(speed * flops / 1e12, run.tflops.value_or(0));
  const double most = most_tflops(run, series, card);
  if (needed <= far_beyond * most) return std::nullopt;
  return Objection{
      &flag::beyond_card, std::string(flag::beyond_card.meaning),
      fmt::format("it would take {:.0f} TFLOP/s, and the card has at most {:.1f}", needed, most)};
}

}  // namespace

std::optional<Objection> card_objection(const RunRecord& run, const Hardware& card) {
  if (!card.false_reason.empty())
    return Objection{&flag::false_card,
                     fmt::format("Its card is not what its name says: {}.", card.false_reason)};
  const int major = compute_capability_major(run.compute_capability);
  const bool lacks_precision = run.precision == "int8"
                                   ? major < 6 || run.compute_capability == "6.0"
                                   : major < 8 && is_one_of(run.precision, {"tf32", "bf16"});
  if (run.imported_from.empty() && major > 0 && lacks_precision)
    return contradiction(run, "Its card lacks its precision.", {"precision", "compute_capability"});
  return std::nullopt;
}

std::optional<Objection> figures_objection(const RunRecord& run, const Series& series, const Hardware& card) {
  if (run.status == Status::failed || run.score.value_or(0) <= 0) return std::nullopt;
  const Real scale = score_scale(run, series);
  if (auto found = status_contradiction(run)) return found;
  if (auto found = speed_contradiction(run, scale)) return found;
  if (auto found = setting_contradiction(run, series, card)) return found;
  return excess_speed(run, series, card, scale);
}

std::optional<Objection> objection_to(const RunRecord& run) {
  const Hardware card = CardIdentifier().identify(run);
  if (auto found = card_objection(run, card)) return found;
  return figures_objection(run, series_of(run), card);
}

}  // namespace cnnbench
