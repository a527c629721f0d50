#include "results/ranking/result.h"

#include <fmt/core.h>

#include <set>
#include <tuple>
#include <unordered_set>

#include "record/basket.h"
#include "record/copies.h"
#include "record/strings.h"
#include "results/ranking/objections.h"

namespace cnnbench {
namespace {

// Appends a value's bytes so that different values never give the same text.
struct KeyWriter {
  std::string& key;

  template <class Number>
  void bytes(Number number) const {
    key.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void operator()(Status status) const { key += static_cast<char>(status); }
  void operator()(double number) const { bytes(number); }
  void operator()(const std::string& text) const {
    bytes(static_cast<std::uint32_t>(text.size()));
    key += text;
  }
  template <class Number>
  void operator()(const std::optional<Number>& number) const {
    key += number ? '1' : '0';
    if (number) bytes(*number);
  }
  template <class Item>
  void operator()(const std::vector<Item>& list) const {
    bytes(static_cast<std::uint32_t>(list.size()));
    for (const Item& item : list) (*this)(item);
  }
};

// "cuBLAS 105, cuDNN graph API 56" counts the operations that a search by timing gave to each library.
std::string without_counts(std::string_view path) {
  std::string names;
  while (!path.empty()) {
    std::string_view part = take_while(path, [](char c) { return c != ','; });
    const std::size_t space = part.rfind(' ');
    if (space != std::string_view::npos && is_digits(part.substr(space + 1))) part = part.substr(0, space);
    names.append(part).append(take_while(path, [](char c) { return c == ','; }));
  }
  return names;
}

void apply_objection(Tags& tags, const Objection& objection) {
  tags.objection = objection.reason;
  add_distinct(tags.flags, objection.flag->name);
  if (tags.status == Status::ok) tags.status = Status::flagged;
  tags.checked = false;
}

// A driver's spelling, or else the fullest.
void choose_usual_cards(std::unordered_map<std::string, Tags>& all) {
  using Merit = std::tuple<bool, std::size_t, std::string, std::string>;
  std::map<std::string, std::pair<Merit, const Hardware*>> best;
  for (const auto& [key, tags] : all) {
    const std::string label = tags.card.label();
    const Merit merit(!tags.imported, label.size(), label, tags.card.name->given);
    if (auto& known = best[tags.card.key()]; merit >= known.first) known = {merit, &tags.card};
  }
  for (auto& [key, tags] : all) tags.usual_card = best[tags.card.key()].second;
}

}  // namespace

std::string short_label(const Hardware& card) {
  return replaced(replaced(card.label(), "NVIDIA ", ""), "GeForce ", "");
}

std::string Tags::card_and_place() const {
  return joined({host, slot(), short_label(card), slice_name()}, " ");
}

std::string Tags::physical_card() const {
  const char* kind = imported ? "typed" : "";
  if (gpu_uuid.empty()) return fmt::format("{}|{}|{}", kind, card.key(), host);
  return fmt::format("{}|{}|{}|{}", kind, gpu_uuid, card.gpus, card.name->is_slice() ? card.key() : "");
}

std::span<const Field> Results::tag_fields() {
  static const auto list = fields_named({"workload",
                                         "engine",
                                         "engine_revision",
                                         "precision",
                                         "batch",
                                         "status",
                                         "card",
                                         "vram_mb",
                                         "gpus",
                                         "driver",
                                         "cuda",
                                         "cudnn",
                                         "source",
                                         "checked",
                                         "flags",
                                         "imported_from",
                                         "gpu_uuid",
                                         "pci_bus_id",
                                         "pci_device_id",
                                         "compute_capability",
                                         "sm_count",
                                         "host",
                                         "mig",
                                         "power_limit_w",
                                         "default_power_limit_w",
                                         "rank_cards",
                                         "ecc_enabled",
                                         "input_size",
                                         "cpu"});
  return list;
}

std::span<const Field> Results::fields() {
  static const auto all = [] {
    auto list = fields_named({"id",
                              "epochs",
                              "images",
                              "images_processed",
                              "size_mb",
                              "peak_memory_mb",
                              "seconds",
                              "images_per_second",
                              "score",
                              "date",
                              "soak_rounds",
                              "check_error",
                              "failure",
                              "max_sm_clock_mhz",
                              "kernel_path",
                              "tflops",
                              "peak_tflops",
                              "power_w",
                              "images_per_joule",
                              "task",
                              "latency_ms",
                              "latency_p99_ms",
                              "int8_percent"});
    list.insert(list.end(), tag_fields().begin(), tag_fields().end());
    return list;
  }();
  return all;
}

const Tags& Results::tags_of(const RunRecord& run, bool published) {
  const bool imported = !run.imported_from.empty();
  const std::string path = without_counts(run.kernel_path);
  const KeyWriter write{key_.assign(published ? "1" : "0")};
  for (const Field& field : tag_fields()) field.visit(run, write);
  write(path);
  if (published) write(run.os);

  const auto [entry, is_new] = tags_.try_emplace(key_);
  Tags& tags = entry->second;
  if (is_new) {
    tags = {.series = series_of(run),
            .card = cards_.identify(run),
            .status = run.status,
            .flags = run.flags,
            .batch = run.batch,
            .driver = run.driver,
            .cuda = run.cuda,
            .cudnn = run.cudnn,
            .host = run.host,
            .gpu_uuid = run.gpu_uuid,
            .pci_bus_id = run.pci_bus_id,
            .source = run.source,
            .kernel_path = path,
            .input_size = run.input_size,
            .machine = joined({run.cpu, published ? run.os : ""}, ", "),
            .settings = PowerSettings::of(run),
            .checked = run.checked.value_or(false) && !imported,
            .imported = imported,
            .published = published};
    if (audience_ == Audience::others && !published) {
      tags.source = public_source(run);
      if (!tags.series.source.empty()) tags.series.source = tags.source;
    }
    tags.usual_precision = usual_precision(run.compute_capability, tags.card.model);
    if (const auto objection = card_objection(run, tags.card)) apply_objection(tags, *objection);
  }
  const auto objection =
      tags.objection.empty() ? figures_objection(run, tags.series, tags.card) : std::nullopt;
  if (!objection) return tags;
  const auto [doubted, is_first] = tags_.try_emplace(key_.append(objection->reason), tags);
  if (is_first) apply_objection(doubted->second, *objection);
  return doubted->second;
}

void Results::add(const RunRecord& run, bool published) {
  auto* text = static_cast<char*>(texts_.allocate(run.id.size() + run.date.size() + 1, 1));
  std::copy(run.date.begin(), run.date.end(), std::copy(run.id.begin(), run.id.end(), text));
  results_.push_back({.tags = &tags_of(run, published),
                      .id_and_date = text,
                      .id_length = static_cast<std::uint32_t>(run.id.size()),
                      .date_length = static_cast<std::uint32_t>(run.date.size()),
                      .sequence = results_.size(),
                      .score = run.score.value_or(0),
                      .images_per_second = run.images_per_second,
                      .latency_ms = run.latency_ms,
                      .power_w = run.power_w,
                      .images_per_joule = run.images_per_joule,
                      .size_mb = run.size_mb,
                      .peak_memory_mb = run.peak_memory_mb,
                      .images = run.images,
                      .images_processed = run.images_processed});
}

ResultList Results::finish() {
  std::map<std::string_view, std::map<Series, std::set<std::int64_t>>> sizes;
  for (const auto& [key, tags] : tags_) {
    if (tags.card.vram_gb) sizes[tags.card.name->model][tags.series].insert(*tags.card.vram_gb);
  }
  for (auto& [key, tags] : tags_) {
    if (!tags.card.vram_gb) tags.card.adopt_vram(sizes[tags.card.name->model][tags.series]);
  }
  choose_usual_cards(tags_);
  ResultList list;
  list.reserve(results_.size());
  for (const Result& result : results_) list.push_back(&result);
  return list;
}

std::vector<Hardware> distinct_cards(const ResultList& results) {
  std::unordered_set<const Tags*> seen_tags;
  std::set<std::pair<const CardName*, std::string>> seen;
  std::vector<Hardware> cards;
  for (const Result* result : results) {
    const Hardware& card = result->card();
    if (seen_tags.insert(result->tags).second && seen.emplace(card.name.get(), card.key()).second)
      cards.push_back(card);
  }
  return cards;
}

bool names_value(const Split& split, std::string_view baseline, std::string_view value) {
  if (value == baseline) return true;
  if (!value.starts_with(baseline) || split.value == &Tags::host) return false;
  return std::string_view(".-T").find(value[baseline.size()]) != std::string_view::npos;
}

void sort_oldest_first(ResultList& results) {
  const auto is_older = [](const Result* a, const Result* b) { return a->is_older_than(*b); };
  if (!std::is_sorted(results.begin(), results.end(), is_older))
    std::sort(results.begin(), results.end(), is_older);
}

}  // namespace cnnbench
