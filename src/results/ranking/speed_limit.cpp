#include "results/ranking/speed_limit.h"

#include <algorithm>
#include <charconv>

#include "record/engine_names.h"
#include "record/strings.h"

namespace cnnbench {
namespace {

// About twice the fp32 rate of an RTX PRO 6000, the highest of 2025.
constexpr double fastest_fp32_tflops = 250;
constexpr double most_lanes_in_a_multiprocessor = 192;  // Kepler's
constexpr double fastest_clock_mhz = 3500;

// Other tools leave PyTorch's default on, which makes their fp32 convolutions TF32.
double rate_at_precision(const Series& series, int major, double fp32, double sixteen_bit, double int8) {
  // A layer of an int8 run may stay in floating point, which is faster on a V100.
  if (series.precision == "int8") return std::max({fp32, sixteen_bit, int8});
  if (!is_one_of(series.precision, {"fp32", "tf32"})) return std::max(fp32, sixteen_bit);
  const bool is_strict = series.precision == "fp32" &&
                         is_one_of(series.engine, {engine_name::cpu, engine_name::cudnn, engine_name::fused});
  return is_strict || (major > 0 && major < 8) ? fp32 : std::max(fp32, sixteen_bit / 2);
}

// The most that any card of a generation multiplies its fp32 rate by in 16 bits.
double sixteen_bit_factor(int major) {
  if (major == 0 || major >= 10) return 32;
  return major < 7 ? 2 : major == 7 ? 8 : 16;
}

double rate_from_record(const RunRecord& run, const Series& series) {
  double fp32 = fastest_fp32_tflops;
  if (run.sm_count > 0) {
    const double clock = run.max_sm_clock_mhz > 0 ? *run.max_sm_clock_mhz : fastest_clock_mhz;
    fp32 = static_cast<double>(*run.sm_count) * most_lanes_in_a_multiprocessor * 2 * clock / 1e6;
  }
  const int major = compute_capability_major(run.compute_capability);
  const double sixteen_bit = fp32 * sixteen_bit_factor(major);
  return rate_at_precision(series, major, fp32, sixteen_bit, 2 * sixteen_bit);
}

// Of the fastest model that the name may mean; 0 if the catalogue lacks it.
double rate_from_catalogue(const Hardware& card, const Series& series) {
  double most = 0;
  for (const CardModel* model :
       card.model != nullptr ? std::span(&card.model, 1) : std::span(card.name->candidates)) {
    most = std::max(most, rate_at_precision(series, model->compute_capability / 10, model->fp32_tflops(),
                                            model->fp16_tflops(), model->int8_tops().value_or(0)));
  }
  return most;
}

}  // namespace

int compute_capability_major(std::string_view compute_capability) {
  int major = 0;
  std::from_chars(compute_capability.data(), compute_capability.data() + compute_capability.size(), major);
  return major;
}

double most_tflops(const RunRecord& run, const Series& series, const Hardware& card) {
  // A mixed team's fields describe its first card alone.
  static const RunRecord unknown_card;
  const double listed = card.mixed ? 0 : rate_from_catalogue(card, series);
  const double one_card = listed > 0 ? listed : rate_from_record(card.mixed ? unknown_card : run, series);
  const double most = one_card * static_cast<double>(card.gpus);
  // A neighbour on the card can have lowered the measured peak.
  const bool measured = run.peak_tflops > 0 && run.status == Status::ok;
  return measured ? std::min(most, *run.peak_tflops) : most;
}

}  // namespace cnnbench
