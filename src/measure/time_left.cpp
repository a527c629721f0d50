#include "measure/time_left.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "measure/latency.h"
#include "measure/plan.h"

namespace cnnbench {
namespace {

// Of the fp32 peak. The ResNets reach about this on an H200.
constexpr double usual_share_of_peak = 0.4;

std::string uuid_of(const Case& subject) { return subject.card ? subject.card->uuid : ""; }

auto likeness(const Case& subject, const Case& other) {
  return std::tuple(subject.workload == other.workload, subject.workload->task == other.workload->task,
                    subject.engine == other.engine, uuid_of(subject) == uuid_of(other),
                    (subject.precision == Precision::fp32) == (other.precision == Precision::fp32),
                    subject.precision == other.precision, subject.batch == other.batch);
}

double timed_flops(const Case& subject, const RunOptions& options) {
  const Workload& workload = *subject.workload;
  const std::int64_t images = requested_images(options, workload)
                                  .value_or(workload.default_images.value_or(
                                      automatic_images(workload.network, subject.card->memory_bytes)));
  const std::int64_t processed =
      workload.task == Task::train
          ? images * options.epochs.value_or(workload.epochs)
          : images * options.epochs.value_or(1) + std::int64_t{least_latency_batches} * subject.batch;
  return flops_for_each_image(workload) * static_cast<double>(processed);
}

double expected_seconds(const Case& subject, const std::vector<const CaseResult*>& timed,
                        const RunOptions& options) {
  const CaseResult& closest = **std::ranges::max_element(
      timed, {}, [&](const CaseResult* result) { return likeness(subject, result->subject); });
  if (closest.subject.workload == subject.workload || options.seconds || options.soak_minutes ||
      !subject.card)
    return closest.wall_seconds;

  // Another network: the same overhead, and its own work at the rate that this card is likely to reach.
  const RunRecord& run = closest.outcome.record.value();
  double tflops = 0;
  for (const CaseResult* result : timed) {
    if (uuid_of(result->subject) != uuid_of(closest.subject)) continue;
    const RunRecord& other = result->outcome.record.value();
    if (result->subject.precision == Precision::fp32)
      tflops = std::max(tflops, usual_share_of_peak * other.peak_tflops.value_or(0));
    if (result->subject.precision == subject.precision && result->subject.engine == subject.engine)
      tflops = std::max(tflops, other.tflops.value_or(0));
  }
  if (tflops == 0) tflops = run.tflops.value_or(0);
  if (tflops == 0) return closest.wall_seconds;
  const double least = subject.workload->task == Task::infer && !options.epochs ? least_inference_seconds : 0;
  return closest.wall_seconds - run.seconds.value_or(0) +
         std::max(timed_flops(subject, options) / (1e12 * tflops), least);
}

}  // namespace

std::optional<double> seconds_left(std::span<const CaseResult> finished, std::span<const Case> left,
                                   const RunOptions& options) {
  std::vector<const CaseResult*> timed;
  for (const CaseResult& result : finished) {
    if (result.outcome.record && result.outcome.record->images_per_second) timed.push_back(&result);
  }
  if (timed.empty()) return std::nullopt;
  double seconds = 0;
  for (const Case& subject : left) seconds += expected_seconds(subject, timed, options);
  return seconds;
}

}  // namespace cnnbench
