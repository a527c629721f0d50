#include "hardware/catalogue/catalogue.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace cnnbench {

extern const char* const catalogue_text;  // catalogue.txt, compiled in

namespace {

// The parts between separators, without the spaces around them.
std::vector<std::string> split_cells(std::string_view text, char separator) {
  std::vector<std::string> cells;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    std::string_view cell = text.substr(start, end - start);
    while (cell.starts_with(' ')) cell.remove_prefix(1);
    while (cell.ends_with(' ')) cell.remove_suffix(1);
    cells.emplace_back(cell);
    start = end + 1;
  }
  return cells;
}

std::optional<int> optional_number(const std::string& cell) {
  return cell.empty() ? std::nullopt : std::optional(std::stoi(cell));
}

FormFactor form_called(const std::string& cell) {
  constexpr std::array names{"card", "mining", "sxm", "laptop", "integrated"};
  const auto* name = std::find(names.begin(), names.end(), cell);
  if (name == names.end()) throw std::invalid_argument(cell);
  return static_cast<FormFactor>(name - names.begin());
}

CardModel read_model(const std::string& line) try {
  const std::vector<std::string> cells = split_cells(line, '|');
  const std::vector<std::string> capability = split_cells(cells.at(3), '.');
  CardModel model{.name = cells.at(0),
                  .form = form_called(cells.at(1)),
                  .chips = cells.at(2),
                  .compute_capability = 10 * std::stoi(capability.at(0)) + std::stoi(capability.at(1)),
                  .sm_count = std::stoi(cells.at(4)),
                  .boost_mhz = std::stoi(cells.at(5)),
                  .memory_bus_bits = std::stoi(cells.at(7)),
                  .bandwidth_gb_s = std::stoi(cells.at(8)),
                  .power_w = optional_number(cells.at(9)),
                  .launch_price_usd = optional_number(cells.at(11))};
  for (const std::string& size : split_cells(cells.at(6), ' ')) model.memory_gb.push_back(std::stoi(size));
  if (const auto link = split_cells(cells.at(10), 'x'); !link.empty())
    model.link = PcieLink{std::stoi(link.at(0)), std::stoi(link.at(1))};
  for (const std::string& id : split_cells(cells.at(12), ' ')) model.pci_ids.push_back("10de:" + id);
  if (cells.size() > 13) model.capped_tensor_tflops = std::stoi(cells.at(13));
  return model;
} catch (const std::logic_error&) {
  throw std::logic_error("This row of catalogue.txt cannot be read: " + line);
}

int fp32_lanes(int compute_capability) {
  if (compute_capability < 50) return 192;
  return compute_capability == 60 || (compute_capability >= 70 && compute_capability <= 80) ? 64 : 128;
}

// Multiply-adds that a multiprocessor does in a cycle.
int fp16_lanes(int compute_capability) {
  if (compute_capability < 70) return compute_capability == 60 ? 128 : fp32_lanes(compute_capability);
  if (compute_capability == 80) return 1024;
  if (compute_capability == 90) return 2048;
  return compute_capability / 10 == 10 ? 4096 : 512;
}

double tflops_of(const CardModel& model, int lanes) {
  return 2e-6 * lanes * model.sm_count * model.boost_mhz;
}

}  // namespace

double PcieLink::gb_s() const {
  // 2.5 and 5 GT/s with 8 bits in 10, then from 8 GT/s with 128 in 130.
  return width * (generation <= 2 ? 0.25 * generation : std::exp2(generation - 3) * 128 / 130);
}

double CardModel::fp32_tflops() const { return tflops_of(*this, fp32_lanes(compute_capability)); }

double CardModel::fp16_tflops() const { return tflops_of(*this, fp16_lanes(compute_capability)); }

std::optional<double> CardModel::tensor_tflops() const {
  // TU116 and TU117 are Turing without tensor cores.
  if (compute_capability < 70 || chips.find("TU11") != std::string::npos) return std::nullopt;
  if (capped_tensor_tflops) return *capped_tensor_tflops;
  // GeForce chips sum in fp32 at half their fp16 rate, and mining cards are made from them.
  const bool half_rate = is_geforce() || (form == FormFactor::mining && memory_bus_bits <= 512);
  return fp16_tflops() / (half_rate ? 2 : 1);
}

std::optional<double> CardModel::int8_tops() const {
  if (compute_capability < 61) return std::nullopt;
  // Xavier, at 7.2, is the first whose tensor cores take integers.
  return compute_capability >= 72 && tensor_tflops() ? 2 * fp16_tflops() : 4 * fp32_tflops();
}

bool CardModel::has_pci_id(std::string_view id) const {
  return std::find(pci_ids.begin(), pci_ids.end(), id) != pci_ids.end();
}

std::string CardModel::with_article() const {
  // Names that start with these are spoken letter by letter.
  return (name.find_first_of("AHLNR") == 0 ? "an " : "a ") + name;
}

std::span<const CardModel> card_catalogue() {
  static const std::vector<CardModel> models = [] {
    std::vector<CardModel> rows;
    std::istringstream text(catalogue_text);
    for (std::string line; std::getline(text, line);) {
      if (!line.empty() && !line.starts_with('#')) rows.push_back(read_model(line));
    }
    return rows;
  }();
  return models;
}

std::string_view architecture_name(int compute_capability) {
  struct Architecture {
    int first_capability;
    std::string_view name;
  };
  constexpr std::array<Architecture, 10> newest_first{{{100, "Blackwell"},
                                                       {90, "Hopper"},
                                                       {89, "Ada"},
                                                       {80, "Ampere"},
                                                       {75, "Turing"},
                                                       {70, "Volta"},
                                                       {60, "Pascal"},
                                                       {50, "Maxwell"},
                                                       {30, "Kepler"},
                                                       {20, "Fermi"}}};
  for (const auto& [first_capability, name] : newest_first) {
    if (compute_capability >= first_capability && compute_capability < 130) return name;
  }
  return {};
}

}  // namespace cnnbench
