#include "measure/recording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "hardware/doctor/diagnosis.h"
#include "hardware/monitor/flags.h"
#include "hardware/peak/peak.h"
#include "measure/sizing.h"
#include "measure/stability.h"
#include "measure/tags.h"
#include "network/graph/quantization.h"
#include "record/flags.h"
#include "record/strings.h"
#include "record/unicode.h"
#include "record/workload_facts.h"

namespace cnnbench {
namespace {

void record_samples(RunRecord& run, const std::vector<ConditionSample>& samples) {
  const auto reading = [](const auto& value) { return value ? static_cast<double>(*value) : std::nan(""); };
  for (const ConditionSample& sample : samples) {
    run.sample_seconds.push_back(std::round(1000 * sample.seconds) / 1000);
    run.sample_sm_clock_mhz.push_back(reading(sample.sm_clock_mhz));
    run.sample_memory_clock_mhz.push_back(reading(sample.memory_clock_mhz));
    run.sample_temperature_c.push_back(reading(sample.temperature_c));
    run.sample_power_w.push_back(reading(sample.power_watts));
    run.sample_throttle_mask.push_back(reading(sample.throttle_reasons));
  }
}

void record_summary(RunRecord& run, const ConditionSummary& summary) {
  run.sm_clock_mhz = summary.mean_sm_clock_mhz;
  run.memory_clock_mhz = summary.mean_memory_clock_mhz;
  run.max_temperature_c = summary.max_temperature_c;
  run.power_w = summary.mean_power_watts;
  run.power_limit_w = summary.power_limit_watts;
  if (summary.images_per_joule > 0 && summary.energy_source) {
    run.images_per_joule = summary.images_per_joule;
    run.energy_j = static_cast<double>(run.images_processed.value_or(0)) / *summary.images_per_joule;
    run.energy_source = energy_source_name(*summary.energy_source);
  }
  if (summary.throttle_reasons) run.throttle_reasons = throttle_reason_names(*summary.throttle_reasons);
  run.pcie_generation = summary.pcie_generation;
  run.pcie_width = summary.pcie_width;
  run.ecc_corrected = summary.ecc_corrected;
  run.ecc_uncorrected = summary.ecc_uncorrected;
  run.other_processes = summary.other_processes;
}

// For a run of under two epochs: how long an epoch would take at the speed of each fifth of it.
std::vector<double> fifths_as_epochs(const std::vector<Lap>& laps, std::int64_t images_in_epoch) {
  std::vector<double> epoch_seconds;
  for (const Lap& fifth : joined_laps(laps, total_of(laps).images / 5)) {
    epoch_seconds.push_back(fifth.seconds * static_cast<double>(images_in_epoch) /
                            static_cast<double>(fifth.images));
  }
  return epoch_seconds;
}

}  // namespace

RunRecord begin_record(const Case& subject, const RunOptions& options, const Plan& plan,
                       const std::vector<LibraryVersion>& libraries, const CardSurvey& survey) {
  const EngineConfig& config = plan.config;
  RunRecord run = tagged_record(subject.card, survey, libraries);
  run.workload = subject.workload->name;
  run.task = task_of(run.workload);
  run.engine = subject.engine;
  run.precision = precision_name(subject.precision);
  run.batch = subject.batch;
  if (subject.workload->task == Task::train) {
    run.epochs = config.epochs;
    run.learning_rate = config.learning_rate;
  }
  const Network& network = subject.workload->network;
  // A file's further inputs are held as more channels of the image, and are no part of its size.
  const std::int64_t channels = inputs_of(*subject.workload).front().values() / network.image.area();
  run.input_size = fmt::format("{}x{}x{}", channels, network.image.height, network.image.width);
  run.parameters = network.parameter_values();
  // A quantised file's filter scales are no parameters of its model.
  for (const Node& node : network.nodes)
    *run.parameters -= is_int8_convolution(node) ? node.shape.channels : 0;
  run.multiply_adds = forward_multiply_adds(network);
  run.seed = static_cast<std::int64_t>(config.seed);
  run.images = config.schedule.images;
  run.size_mb = size_in_megabytes(*subject.workload, config.schedule.images);
  run.shared_memory_limit_kb = options.shared_memory_limit_kb;
  if (plan.note) run.plan_notes.push_back(*plan.note);
  if (const auto& images = subject.workload->images; subject.workload->has_users_images) {
    run.plan_notes.push_back(fmt::format("The data set repeats {} from --input.",
                                         counted(std::ssize(*images) / network.image.values(), "image")));
  }
  run.note = mended_utf8(options.note);
  return run;
}

void record_engine_report(RunRecord& run, const EngineReport& report, Progress& progress) {
  run.kernel_path = report.path;
  const auto rounded_megabytes = [](std::int64_t bytes) { return std::round(100 * megabytes(bytes)) / 100; };
  run.peak_memory_mb = rounded_megabytes(report.peak_bytes);
  run.timed_memory_mb = rounded_megabytes(report.held_bytes.value_or(report.peak_bytes));
  run.skipped_updates = report.skipped_updates;
  if (run.precision == precision_name(Precision::int8)) {
    run.int8_percent = 100 * static_cast<double>(report.int8_multiply_adds) /
                       static_cast<double>(std::max<std::int64_t>(run.multiply_adds.value_or(0), 1));
  }
  for (const auto& [kernel, warps, most_warps] : report.occupancy)
    run.occupancy.push_back(fmt::format("{}: {} of {} warps", kernel, warps, most_warps));
  for (const std::string& note : report.notes) {
    run.plan_notes.push_back(note);
    progress.note(note);
  }
  if (report.skipped_updates > 0) {
    progress.note(fmt::format("fp16 overflowed in {} of the steps, which skipped their update.",
                              report.skipped_updates));
  }
}

void record_measurement(RunRecord& run, const Measurement& measurement, const Workload& workload) {
  const std::int64_t images = run.images.value_or(1);
  const Lap total = total_of(measurement.laps);
  const double speed = static_cast<double>(total.images) / total.seconds;
  run.epochs = total.images % images == 0 ? std::optional(total.images / images) : std::nullopt;
  for (const Lap& epoch : joined_laps(measurement.laps, images)) run.epoch_seconds.push_back(epoch.seconds);
  run.images_processed = total.images;
  run.seconds = total.seconds;
  run.images_per_second = speed;
  run.tflops = flops_for_each_image(workload) * speed / 1e12;
  const std::vector<double> epochs =
      run.epoch_seconds.size() >= 2 ? run.epoch_seconds : fifths_as_epochs(measurement.laps, images);
  run.spread_percent = spread_percent(epochs);
  run.drift_percent = drift_percent(epochs);
  if (measurement.round_seconds.empty()) {
    run.score = speed * workload.score_per_image_per_second;
    return;
  }
  run.soak_rounds = std::ssize(measurement.round_seconds);
  run.soak_sustained_percent = sustained_percent(measurement.round_seconds);
  if (measurement.failure) run.soak_failed_round = run.soak_rounds;
}

void record_latency(RunRecord& run, const Latency& latency, Progress& progress) {
  run.latency_ms = latency.median_ms;
  run.latency_p99_ms = latency.p99_ms;
  if (latency.batches >= least_latency_batches) return;
  run.plan_notes.push_back(fmt::format("The latencies are of {}, not the usual {}.",
                                       counted(latency.batches, "timing"), least_latency_batches));
  progress.note(run.plan_notes.back());
}

void record_conditions(RunRecord& run, const Conditions& conditions, Progress& progress) {
  run.max_sm_clock_mhz = conditions.settings.max_sm_clock_mhz;
  run.application_sm_clock_mhz = conditions.settings.application_sm_clock_mhz;
  run.application_memory_clock_mhz = conditions.settings.application_memory_clock_mhz;
  run.default_power_limit_w = conditions.settings.default_power_limit_watts;
  run.ecc_enabled = conditions.settings.ecc_enabled;
  run.pcie_max_generation = conditions.settings.pcie_max_generation;
  run.pcie_max_width = conditions.settings.pcie_max_width;
  const MemoryRecord& memory = conditions.settings.memory_record;
  run.remapped_rows = memory.remapped_rows;
  run.retired_pages = memory.retired_pages;
  run.memory_repair = memory.repair_failed ? "failed" : memory.repair_pending ? "pending" : "";
  run.ecc_lifetime_corrected = memory.corrected_errors;
  run.ecc_lifetime_uncorrected = memory.uncorrected_errors;
  record_samples(run, conditions.samples);
  // The sensors also cover a soak's pauses.
  const double seconds = run.soak_seconds.value_or(run.seconds.value_or(1));
  record_summary(run, summarize(conditions, static_cast<double>(run.images_processed.value_or(0)) / seconds));

  for (const ConditionFlag& raised : condition_flags(conditions)) {
    add_flag(run, raised.flag);
    progress.note(fmt::format("Flagged {}: {}.", raised.flag.name, raised.evidence));
  }
  for (const std::string& note : condition_notes(conditions)) progress.note(note);
}

void record_peaks(RunRecord& run, const Case& subject, Progress& progress) {
  const auto probe = [&](const char* what, const std::function<void(int ordinal)>& measure) {
    if (!subject.card || !run.images_per_second) return;
    try {
      measure(subject.card->ordinal);
    } catch (const WrongAnswer& error) {
      record_failure(run, fmt::format("At the card's peak load, {}.{}", error.what(), unhealthy_card_advice));
    } catch (const std::runtime_error& error) {
      progress.note(fmt::format("The card's {} was not measured: {}", what, error.what()));
    }
  };
  probe("peak", [&](int ordinal) {
    run.peak_tflops = measure_peak_flops(ordinal, subject.precision) / 1e12;
    if (run.tflops) run.peak_percent = 100 * *run.tflops / *run.peak_tflops;
  });
  probe("memory bandwidth",
        [&](int ordinal) { run.bandwidth_gb_s = memory_probe().bandwidth(ordinal) / 1e9; });
}

void record_training_fault(RunRecord& run, const Case& subject, const std::string& fault) {
  const bool card_is_suspect = subject.card && run.learning_rate <= standard_learning_rate;
  record_failure(run, fault + (card_is_suspect ? unhealthy_card_advice : ""));
}

std::string diagnosis_of(const Case& subject, const std::exception& error) {
  if (!subject.card || dynamic_cast<const DiagnosedError*>(&error) != nullptr) return error.what();
  return describe(diagnose_gpu_error(*subject.card, error.what()));
}

void record_failure(RunRecord& run, const std::string& reason) {
  run.status = Status::failed;
  run.failure = reason;
  run.score = run.images_per_second = run.tflops = run.peak_percent = run.images_per_joule = std::nullopt;
  run.latency_ms = run.latency_p99_ms = run.latency_with_copies_ms = std::nullopt;
}

}  // namespace cnnbench
