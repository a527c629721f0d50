#include "cli/run/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <map>
#include <sstream>

#include "engine/registry.h"
#include "record/strings.h"
#include "support/error.h"

namespace cnnbench {
namespace {

bool consists_of(const std::string& text, const char* characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string::npos;
}

[[noreturn]] void refuse_value(const std::string& flag, const std::string& wanted, const std::string& text) {
  throw UsageError(fmt::format("{} takes {}, not '{}'.", flag, wanted, text));
}

std::vector<std::string> parse_names(const std::string& flag, const std::vector<std::string>& texts,
                                     bool keep_repeats = false) {
  std::vector<std::string> names;
  for (const std::string& text : texts) {
    for (const std::string& item : split_list(flag, text)) {
      const std::string name = lowercase(item);
      if (keep_repeats || std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

std::int64_t parse_whole_number(const std::string& flag, const std::string& text, std::int64_t least,
                                std::int64_t most) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < least || value > most) {
    refuse_value(flag, fmt::format("a whole number from {} to {}", least, most), text);
  }
  return value;
}

double parse_positive_number(const std::string& flag, const std::string& text, double most) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (!consists_of(text, "0123456789.eE+-") || *end != '\0' || !(value > 0 && value <= most)) {
    refuse_value(flag, fmt::format("a number above 0 and up to {}", most), text);
  }
  return value;
}

std::pair<int, int> parse_input_size(const std::string& text) {
  const std::size_t cross = text.find_first_of("xX");
  if (cross == std::string::npos) refuse_value("--input-size", "a height and a width, as in 480x640", text);
  const auto side = [](const std::string& digits) {
    return static_cast<int>(parse_whole_number("Each side of --input-size", digits, 1, 16384));
  };
  return {side(text.substr(0, cross)), side(text.substr(cross + 1))};
}

std::vector<std::string> split_list(const std::string& flag, const std::string& text) {
  std::vector<std::string> items;
  std::istringstream list(text + ",");
  for (std::string item; std::getline(list, item, ',');) {
    items.emplace_back(trimmed(item));
    if (items.back().empty()) refuse_value(flag, "values with commas between them", text);
  }
  return items;
}

std::vector<int> parse_batches(const std::vector<std::string>& texts) {
  const std::vector<std::string> items = parse_names("--batch", texts);
  std::vector<int> batches;
  for (const std::string& item : items) {
    // "2,048" is not meant as batches of 2 and 48.
    if (items.size() > 1 && item.starts_with('0'))
      refuse_value("--batch", "whole numbers without thousands separators, as in 1,64,2048",
                   joined(texts, ","));
    batches.push_back(static_cast<int>(parse_whole_number("--batch", item, 1, 1 << 20)));
  }
  return batches;
}

std::vector<std::string> parse_engines(const std::vector<std::string>& texts) {
  std::vector<std::string> names;
  for (const std::string& word : parse_names("--engine", texts)) {
    const std::vector<std::string> called = engines_called(word);
    if (called.empty()) refuse_value("--engine", joined(engine_words(), ", "), word);
    for (const std::string& name : called) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

std::vector<Precision> parse_precisions(const std::string& flag, const std::vector<std::string>& texts) {
  std::vector<Precision> precisions;
  for (const std::string& name : parse_names(flag, texts)) {
    const auto* found = std::ranges::find(all_precisions, name, precision_name);
    if (found == all_precisions.end()) refuse_value(flag, "fp32, tf32, fp16, bf16 or int8", name);
    precisions.push_back(*found);
  }
  return precisions;
}

std::vector<std::string> parse_gpus(const std::vector<std::string>& texts) {
  std::vector<std::string> names = parse_names("--gpu", texts, true);
  for (std::string& name : names) {
    if (name == "all" || name.starts_with("gpu-") || name.starts_with("mig-")) continue;
    if (!is_digits(name)) refuse_value("--gpu", "indices from 0, UUIDs (GPU-...) or all", name);
    name = std::to_string(parse_whole_number("--gpu", name, 0, 9999));
  }
  return names;
}

std::vector<std::string> translate_original_flags(std::vector<std::string> arguments) {
  if (arguments.empty() || arguments.front() != "run") return arguments;
  const std::map<std::string, std::string> long_forms{{"-mt", "--workload"},
                                                      {"-bs", "--batch"},
                                                      {"-dt", "--data-type"},
                                                      {"-gpu", "--gpu"},
                                                      {"-cudnn", "--cudnn-benchmark"}};
  // There, a batch of 0 meant the default.
  const std::array default_batch{"-bs", "0"};
  const auto no_batch =
      std::search(arguments.begin(), arguments.end(), default_batch.begin(), default_batch.end());
  if (no_batch != arguments.end()) arguments.erase(no_batch, no_batch + 2);
  bool is_free_text = false;
  for (std::string& argument : arguments) {
    const auto found = long_forms.find(argument.substr(0, argument.find('=')));
    if (!is_free_text && found != long_forms.end()) argument.replace(0, found->first.size(), found->second);
    is_free_text = !is_free_text && (argument == "--note" || argument == "--dump" || argument == "--db");
  }
  return arguments;
}

}  // namespace cnnbench
