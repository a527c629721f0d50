// What each model of card is specified to be. The data is in catalogue.txt.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cnnbench {

enum class FormFactor { card, mining, sxm, laptop, integrated };

struct PcieLink {
  int generation = 0;
  int width = 0;

  // In one direction, before the packets' overhead.
  [[nodiscard]] double gb_s() const;
};

// One row. A model has several when it was sold with different chips or memories.
struct CardModel {
  std::string name;  // "GeForce RTX 3080 12GB"
  FormFactor form = FormFactor::card;
  std::string chips;           // "GA106 GA104"
  int compute_capability = 0;  // 10 * major + minor
  int sm_count = 0;
  int boost_mhz = 0;
  std::vector<int> memory_gb;  // the stock sizes, ascending
  int memory_bus_bits = 0;
  int bandwidth_gb_s = 0;
  std::optional<int> power_w;    // of the reference board. A laptop's is its maker's choice
  std::optional<PcieLink> link;  // none where the machine decides it, as in a laptop
  std::optional<int> launch_price_usd;
  std::vector<std::string> pci_ids;         // "10de:2204"
  std::optional<int> capped_tensor_tflops;  // where NVIDIA holds the model below its architecture's rate

  // At the boost clock, which cards often pass: a GeForce by up to 40%.
  [[nodiscard]] double fp32_tflops() const;
  // The most in any 16-bit format, dense, on tensor cores where the architecture has them.
  [[nodiscard]] double fp16_tflops() const;
  // The tensor cores' dense rate for fp16 products with fp32 sums, as training uses them. None without any.
  [[nodiscard]] std::optional<double> tensor_tflops() const;
  // The dense rate of 8-bit integers, in TOP/s: `dp4a`'s before Turing. None for a card that has neither.
  [[nodiscard]] std::optional<double> int8_tops() const;
  [[nodiscard]] bool is_geforce() const { return name.starts_with("GeForce"); }

  [[nodiscard]] bool has_pci_id(std::string_view id) const;
  // "a GeForce RTX 3060", "an A10"
  [[nodiscard]] std::string with_article() const;
};

std::span<const CardModel> card_catalogue();

// 86 gives "Ampere".
std::string_view architecture_name(int compute_capability);

}  // namespace cnnbench
