#include "results/report/page_data.h"

#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>
#include <sstream>

#include "record/flags.h"
#include "record/json_text.h"
#include "record/strings.h"
#include "results/ranking/comparison.h"
#include "results/report/board_sheet.h"
#include "results/report/markup.h"

namespace cnnbench {
namespace {

// What is unknown is left out, which halves a large page.
class PageJson : public JsonWriter {
 public:
  void put(std::string_view name, std::string_view value) {
    if (!value.empty()) key(name).add(printable_text(value));
  }
  template <class Value>
  void put(std::string_view name, const std::optional<Value>& value) {
    if (value) key(name).add(*value);
  }
  void put_count(std::string_view name, std::size_t count) {
    key(name).add(static_cast<std::int64_t>(count));
  }
};

void add_series(PageJson& json, const Series& series) {
  json.begin_object();
  json.put("title", series.title());
  json.put("workload", series.workload);
  json.put("engine", series.engine);
  json.put("revision", series.engine_revision);
  json.put("precision", series.precision);
  json.put("batch", series.batch);
  json.put("source", series.source);
  json.put("command", series.run_command());
  json.key("waitsForHost").add(series.waits_for_the_host());
  json.key("protocolOrder").add(series.protocol_order());
  json.key("isFile").add(is_file(series));
  json.end_object();
}

void add_specification(PageJson& json, const CardModel& model) {
  json.key("specification").begin_object();
  json.put("Model", model.name);
  json.put("Architecture",
           fmt::format("{}, compute capability {}.{}", architecture_name(model.compute_capability),
                       model.compute_capability / 10, model.compute_capability % 10));
  json.put("Multiprocessors", std::to_string(model.sm_count));
  json.put("Boost clock", with_thousands(model.boost_mhz) + " MHz");
  json.put("FP32 rate", with_thousands(model.fp32_tflops(), 1) + " TFLOP/s");
  if (const auto tops = model.int8_tops()) json.put("INT8 rate", with_thousands(*tops) + " TOP/s");
  json.put("Memory bandwidth", with_thousands(model.bandwidth_gb_s) + " GB/s");
  if (model.power_w) json.put("Rated power", fmt::format("{} W", *model.power_w));
  if (model.link) json.put("PCIe link", fmt::format("{}.0 ×{}", model.link->generation, model.link->width));
  if (model.launch_price_usd) json.put("Launch price", with_thousands(*model.launch_price_usd) + " USD");
  json.end_object();
}

void add_card(PageJson& json, const Row& row, std::set<std::string>& names) {
  const Hardware& card = *row.tags().usual_card;
  // The name is also the card's key in the page's address.
  const std::string label = printable_text(short_label(card)) + (card.false_reason.empty() ? "" : " (false)");
  std::string name = label;
  for (int copy = 2; !names.insert(name).second; ++copy) name = fmt::format("{} ({})", label, copy);
  json.begin_object();
  json.put("name", name.empty() ? "unknown card" : name);
  json.put("given", card.name->given);
  json.put("memory", card.vram_gb);
  json.key("gpus").add(card.gpus);
  if (row.price) {
    json.key("price").add(row.price->amount);
    json.key("isLaunchPrice").add(row.price->is_launch);
    json.put("priceText", (row.price->is_launch ? "launch price " : "price ") + amount_text(*row.price));
  }
  if (card.model != nullptr) add_specification(json, *card.model);
  json.end_object();
}

// [day, score] pairs. A long history is thinned to the medians of its parts.
void add_history(PageJson& json, const Row& row) {
  constexpr std::ptrdiff_t most_points = 12;
  const auto count = std::ssize(row.runs), points = std::min(count, most_points);
  json.key("history").begin_list();
  for (std::ptrdiff_t i = 0; i < points; ++i) {
    const std::ptrdiff_t first = i * count / points, end = (i + 1) * count / points;
    const std::string_view day = row.runs[static_cast<std::size_t>((first + end) / 2)]->day();
    if (day.empty()) continue;
    json.begin_list();
    json.add(day);
    json.add(median({row.scores.begin() + first, row.scores.begin() + end}));
    json.end_list();
  }
  json.end_list();
}

// The median score of each physical card in the row, ascending, if there are several.
void add_fleet(PageJson& json, const Row& row) {
  std::vector<double> scores;
  for (const ResultList& runs : group_by_tags(row.runs, std::mem_fn(&Tags::physical_card))) {
    if (runs.front()->tags->names_its_machine()) scores.push_back(median(row.figures_of(runs)));
  }
  std::sort(scores.begin(), scores.end());
  if (scores.size() > 1) json.key("fleet").add(scores);
}

// For each class of overall scores, the one that speaks for each card, with the numbers of its eight rows.
void add_overall_scores(PageJson& json, std::span<const Board> boards,
                        const std::map<const Row*, std::int64_t>& numbers) {
  const std::vector<Contestant> cards = contestants_in(boards, {});
  json.key("overall").begin_list();
  for (const OverallBoard& board : overall_boards(boards)) {
    json.begin_object();
    json.put("title", board.group.title());
    json.put("command", board.group.command());
    json.key("scores").begin_list();
    for (const Contestant& card : cards) {
      const Overall* each = card.overall_in(board.group);
      if (each == nullptr) continue;
      json.begin_object();
      json.key("overall").add(each->score.overall);
      json.key("training").add(each->score.training);
      json.key("inference").add(each->score.inference);
      json.key("rows").begin_list();
      for (const Row* row : each->rows) json.add(numbers.at(row));
      json.end_list();
      json.end_object();
    }
    json.end_list();
    json.end_object();
  }
  json.end_list();
}

void add_row_fields(PageJson& json, const Row& row) {
  const Result& typical = *row.typical;
  const auto [low, high] = std::minmax_element(row.scores.begin(), row.scores.end());
  json.put("rank", row.rank);
  json.key("score").add(row.score);
  json.key("low").add(*low);
  json.key("high").add(*high);
  json.put("runs", runs_text(row));
  json.put("speed", row.median_of(&Result::images_per_second));
  json.put("latency", row.median_of(&Result::latency_ms));
  json.put("power", row.median_of(&Result::power_w));
  json.put("perJoule", row.images_per_joule());
  json.put("batch", typical.tags->batch);
  json.put("images", typical.images.get());
  json.put("processed", typical.images_processed.get());
  json.put("size", typical.size_mb.get());
  json.put("peakMemory", typical.peak_memory_mb.get());
  json.put("driver", row.tags().driver);
  json.put("cuda", row.tags().cuda);
  json.put("cudnn", row.tags().cudnn);
  json.put("path", row.values_of(&Tags::kernel_path));
  json.put("setApart", row.set_apart);
  json.key("checked").add(row.is_checked());
  json.key("believed").add(row.tags().objection.empty());
  json.put("noRank", row.why_no_rank());
  std::vector<std::string> explanations;
  for (const std::string& name : row.flags()) explanations.push_back(explain_flag(name));
  json.put("flags", joined(explanations, " "));
  json.put("source", row.values_of(&Tags::source));
  json.put("machine", row.values_of(&Tags::machine));
  json.put("date", row.newest().day());
  json.put("input", is_file(row.tags().series) ? row.tags().input_size : "");
  add_history(json, row);
  add_fleet(json, row);
}

}  // namespace

void write_page_data(std::ostream& out, std::span<const Board> boards, std::string_view per) {
  PageJson json;
  json.begin_object();
  json.put("per", per);
  json.key("series").begin_list();
  for (const Board& board : boards) add_series(json, board.series);
  json.end_list();

  std::map<std::string, std::size_t> card_numbers;
  std::map<const Row*, std::int64_t> row_numbers;
  std::vector<const Row*> cards;
  json.key("rows").begin_list();
  for (const Board& board : boards) {
    std::map<std::string, const Row*> speakers;
    for (const Row& row : board.rows) {
      const Row*& speaker = speakers[row.card().key()];
      if (speaker == nullptr || speaks_better(row, *speaker)) speaker = &row;
    }
    for (const Row& row : board.rows) {
      const std::string key = row.card().key();
      const auto [number, is_new] = card_numbers.try_emplace(key, cards.size());
      if (is_new) cards.push_back(&row);
      row_numbers.emplace(&row, std::ssize(row_numbers));
      json.begin_object();
      json.put_count("series", static_cast<std::size_t>(&board - boards.data()));
      json.put_count("card", number->second);
      json.key("speaks").add(speakers[key] == &row);
      add_row_fields(json, row);
      json.end_object();
    }
  }
  json.end_list();

  add_overall_scores(json, boards, row_numbers);

  std::set<std::string> names;
  json.key("cards").begin_list();
  for (const Row* row : cards) add_card(json, *row, names);
  json.end_list();

  std::ostringstream csv;
  write_leaderboard(csv, SheetFormat::csv, boards);
  json.key("csv").add(csv.str());
  json.end_object();
  out << json.text();
}

}  // namespace cnnbench
