#include "hardware/catalogue/catalogue.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <sstream>

#include "record/catalogue_names.h"
#include "record/chip.h"

namespace cnnbench {
namespace {

const CardModel& row_called(const std::string& name) {
  for (const CardModel& row : card_catalogue()) {
    if (row.name == name) return row;
  }
  throw std::out_of_range(name);
}

TEST(Catalogue, EveryRowFitsItsChips) {
  struct Die {
    int capability, sm_count, bus_bits;
  };
  const std::map<std::string, Die> dies{
      {"GK110", {35, 15, 384}},    {"GK180", {35, 15, 384}},   {"GK208", {35, 2, 64}},
      {"GK210", {37, 15, 384}},    {"GM107", {50, 5, 128}},    {"GM108", {50, 3, 64}},
      {"GM200", {52, 24, 384}},    {"GM204", {52, 16, 256}},   {"GM206", {52, 8, 128}},
      {"GP100", {60, 60, 4096}},   {"GP102", {61, 30, 384}},   {"GP104", {61, 20, 256}},
      {"GP106", {61, 10, 192}},    {"GP107", {61, 6, 128}},    {"GP108", {61, 3, 64}},
      {"GV100", {70, 84, 4096}},   {"TU102", {75, 72, 384}},   {"TU104", {75, 48, 256}},
      {"TU106", {75, 36, 256}},    {"TU116", {75, 24, 192}},   {"TU117", {75, 16, 128}},
      {"GA100", {80, 128, 6144}},  {"GA102", {86, 84, 384}},   {"GA103", {86, 60, 320}},
      {"GA104", {86, 48, 256}},    {"GA106", {86, 30, 192}},   {"GA107", {86, 20, 128}},
      {"AD102", {89, 144, 384}},   {"AD103", {89, 80, 256}},   {"AD104", {89, 60, 192}},
      {"AD106", {89, 36, 128}},    {"AD107", {89, 24, 128}},   {"GH100", {90, 144, 6144}},
      {"GB100", {100, 160, 8192}}, {"GB202", {120, 192, 512}}, {"GB203", {120, 84, 256}},
      {"GB205", {120, 50, 192}},   {"GB206", {120, 36, 128}},  {"GB207", {120, 20, 128}},
      {"GB20B", {121, 48, 256}},   {"GB110", {103, 160, 8192}}};
  ASSERT_GT(card_catalogue().size(), 400);
  for (const CardModel& row : card_catalogue()) {
    std::istringstream chips(row.chips);
    for (std::string chip; chips >> chip;) {
      const Die& die = dies.at(chip);
      EXPECT_EQ(row.compute_capability, die.capability) << row.name;
      EXPECT_TRUE(row.sm_count >= 1 && row.sm_count <= die.sm_count) << row.name;
      EXPECT_LE(row.memory_bus_bits, die.bus_bits) << row.name;
    }
  }
}

TEST(Catalogue, EveryFigureIsInRange) {
  for (const CardModel& row : card_catalogue()) {
    SCOPED_TRACE(row.name);
    EXPECT_FALSE(row.chips.empty());
    EXPECT_TRUE(row.boost_mhz >= 500 && row.boost_mhz <= 3000);
    const double gigabits_on_a_pin = 8.0 * row.bandwidth_gb_s / row.memory_bus_bits;
    EXPECT_TRUE(gigabits_on_a_pin >= 1.3 && gigabits_on_a_pin <= (row.memory_bus_bits > 512 ? 8.1 : 32));
    EXPECT_TRUE(!row.memory_gb.empty() && std::is_sorted(row.memory_gb.begin(), row.memory_gb.end()));
    EXPECT_TRUE(!row.power_w || (row.form != FormFactor::laptop && row.power_w >= 15 && row.power_w <= 1500));
    const PcieLink link = row.link.value_or(PcieLink{1, 1});
    EXPECT_THAT(link.width, testing::AnyOf(1, 4, 8, 16));
    EXPECT_LE(link.generation, row.compute_capability < 80 ? 3 : row.compute_capability < 90 ? 4 : 5);
    EXPECT_FALSE(row.pci_ids.empty());
    EXPECT_THAT(row.pci_ids, testing::Each(testing::MatchesRegex("10de:[0-9a-f]{4}")));
    const auto named_gb = spelling_of(row).vram_gb;
    EXPECT_TRUE(!named_gb || row.name.starts_with("GH200") ||
                std::fmod(*named_gb, row.memory_gb.back()) == 0);
  }
}

TEST(Catalogue, RowsThatShareAnIdShareAnArchitecture) {
  std::map<std::string, int> capabilities;
  for (const CardModel& row : card_catalogue()) {
    for (const std::string& id : row.pci_ids)
      EXPECT_EQ(capabilities.try_emplace(id, row.compute_capability).first->second, row.compute_capability)
          << id;
  }
}

TEST(Catalogue, RatesAgreeWithTheDataSheets) {
  for (const auto& [name, fp32, fp16] :
       std::vector<std::tuple<std::string, double, double>>{{"Tesla K40c", 5.0, 5.0},
                                                            {"Tesla M40", 6.8, 6.8},
                                                            {"Tesla P100 SXM2", 10.6, 21.2},
                                                            {"Tesla V100 SXM2 16GB", 15.7, 125},
                                                            {"Tesla T4", 8.1, 65},
                                                            {"A100 SXM4 80GB", 19.5, 312},
                                                            {"GeForce RTX 3090", 35.6, 142},
                                                            {"L4", 30.3, 121},
                                                            {"GeForce RTX 4090", 82.6, 330}}) {
    EXPECT_NEAR(row_called(name).fp32_tflops(), fp32, 0.01 * fp32) << name;
    EXPECT_NEAR(row_called(name).fp16_tflops(), fp16, 0.01 * fp16) << name;
  }
  EXPECT_NEAR(*row_called("GeForce RTX 4090").tensor_tflops(), 165, 1);
  EXPECT_NEAR(*row_called("TITAN RTX").tensor_tflops(), 130, 1);
  EXPECT_NEAR(*row_called("Tesla P40").int8_tops(), 47, 1);
  EXPECT_NEAR(*row_called("Tesla T4").int8_tops(), 130, 1);
  EXPECT_NEAR(*row_called("A100 SXM4 80GB").int8_tops(), 624, 1);
  EXPECT_EQ(row_called("Tesla P100 SXM2").int8_tops(), std::nullopt);
  EXPECT_EQ(row_called("L40S").power_w, 350);
  EXPECT_NEAR(row_called("P104-100").link->gb_s(), 1, 0.01);
  EXPECT_NEAR(row_called("GeForce RTX 4090").link->gb_s(), 31.5, 0.1);
}

TEST(Catalogue, EveryRowIsFoundByItsNameAndPassesAsGenuine) {
  for (const CardModel& row : card_catalogue()) {
    const CardName name = parse_card_name(row.name);
    EXPECT_THAT(name.variants, testing::Contains(&row)) << row.name;
    EXPECT_FALSE(name.gpus || name.is_virtual()) << row.name;
    for (const std::string& id : row.pci_ids) {
      for (const int size : row.memory_gb) {
        const ChipMatch match =
            match_chip(name, {id, row.compute_capability, row.sm_count, 0.93 * 1024 * size});
        EXPECT_EQ(match.standing, ChipStanding::genuine) << row.name;
      }
    }
  }
}

TEST(Catalogue, NamesOfOneModelMeanOneArchitecture) {
  std::map<std::string, std::string_view> architectures;
  for (const CardModel& row : card_catalogue()) {
    const std::string_view architecture = architecture_name(row.compute_capability);
    EXPECT_EQ(architectures.try_emplace(spelling_of(row).model, architecture).first->second, architecture)
        << row.name;
  }
}

}  // namespace
}  // namespace cnnbench
