#include <fmt/core.h>

#include <iostream>
#include <memory>

#include "cli/run/values.h"
#include "cli/score/score_progress.h"
#include "cli/score/score_report.h"
#include "cli/shared_options.h"
#include "cli/terminal/text.h"

namespace cnnbench {
namespace {

struct ScoreOptions {
  RunOptions run;
  bool no_save = false;
  std::string format = "table";
};

// Each run is stored as it finishes, so an interruption loses only the one in progress.
Scoring score_and_store(const ScoreOptions& options, const Store& store, std::string& store_error) {
  if (!options.no_save) store.check_writable();
  report_interruptions();
  ScoreBar bar([&](const RunRecord& run) {
    try {
      if (!options.no_save) store.save(run);
    } catch (const std::exception& error) {
      store_error = error.what();
    }
  });
  return score_card(options.run, this_machine(options.run), bar);
}

void print_score_screen(const Scoring& scoring, const Store& store, bool stored) {
  std::cout << '\n' << score_text(scoring);
  try {
    if (const std::string standing = standing_text(scoring, store); !standing.empty())
      std::cout << '\n' << standing;
  } catch (const Error& error) {
    print_note(fmt::format("There is no leaderboard. {}", error.what()));
  }
  if (!has_sound_score(scoring)) return;
  std::cout << '\n'
            << wrapped(stored ? "`cnnbench share` prints a post of this result, for a forum or an issue."
                              : "Nothing was stored. To share a score, leave out --no-save.");
}

ExitStatus give_score(const ScoreOptions& options, const Store& store) {
  std::string store_error;
  const Scoring scoring = score_and_store(options, store, store_error);
  if (options.format == "table" && store_error.empty()) {
    print_score_screen(scoring, store, !options.no_save);
  } else {
    std::cout << score_json(scoring);
    if (!has_sound_score(scoring) || options.format == "table") std::cerr << score_text(scoring);
  }
  if (!store_error.empty())
    throw Error(store_error + "\nThe result is printed in full, as JSON that `cnnbench import` reads.");
  return has_sound_score(scoring) ? ExitStatus::done : ExitStatus::failed;
}

}  // namespace

Action define_score(CLI::App& command) {
  const auto options = std::make_shared<ScoreOptions>();
  RunOptions& run = options->run;
  const auto set_gpu = [&run](const std::string& text) { run.gpus = parse_gpus({text}); };
  command.add_option_function<std::string>("--gpu", set_gpu, "An index in PCI order, or a UUID (default: 0)")
      ->option_text("G");
  const auto set_precision = [&run](const std::string& text) {
    run.precisions = parse_precisions("--precision", {text});
    if (run.precisions.size() > 1)
      throw UsageError("A score is in one precision. Give --precision only one.");
    if (run.precisions.front() == Precision::int8)
      throw UsageError(
          "A score includes training, which has no int8. Use: cnnbench run --task infer --precision int8");
  };
  command
      .add_option_function<std::string>(
          "--precision", set_precision,
          "fp32, tf32, fp16 or bf16 (default: fp16 with tensor cores, else fp32)")
      ->option_text("P");
  command.add_option("--note", run.note, "Your own words, stored with each run")->type_name("TEXT");
  command.add_flag("--no-save", options->no_save, "Store nothing");
  add_choice_option(command, "--format", options->format, {"table", "json"}, "How to print the result");
  command.footer(
      "It trains four networks and runs them in inference. The score is the geometric mean of their "
      "images/s.");
  return [options](const Store& store) { return give_score(*options, store); };
}

}  // namespace cnnbench
