#include <limits>
#include <memory>

#include "cli/command.h"
#include "cli/run/session.h"
#include "cli/run/values.h"
#include "cli/run/workload_choice.h"
#include "engine/registry.h"
#include "record/engine_names.h"
#include "record/strings.h"

namespace cnnbench {
namespace {

using FlagTexts = std::vector<std::string>;

constexpr double largest_megabytes = 1e7;
constexpr int least_shared_memory_kb = 48;  // a Tesla K40c's
constexpr double seconds_in_a_day = 86400;
constexpr double original_manual_size = 1024;

CLI::Option* add_list(CLI::App& command, const std::string& name, const char* type, const std::string& help,
                      const std::function<void(const FlagTexts&)>& set) {
  return command.add_option_function<FlagTexts>(name, set, help)->option_text(type)->allow_extra_args(false);
}

// `names` ends with the long one.
template <class Target>
CLI::Option* add_count(CLI::App& command, const std::string& names, Target& target, std::int64_t least,
                       std::int64_t most, const char* help) {
  const auto set = [=, &target](const std::string& text) {
    target = parse_whole_number(names.substr(names.find("--")), text, least, most);
  };
  return command.add_option_function<std::string>(names, set, help)->option_text("N");
}

template <class Target>
CLI::Option* add_amount(CLI::App& command, const std::string& names, const char* type, Target& target,
                        double most, const char* help) {
  const auto set = [=, &target](const std::string& text) {
    target = parse_positive_number(names.substr(names.find("--")), text, most);
  };
  return command.add_option_function<std::string>(names, set, help)->option_text(type);
}

std::string workload_choices() {
  std::string names;
  for (const Workload& workload : all_workloads()) {
    names += names.empty() ? workload.name + " (default)" : ", " + workload.name;
  }
  return names;
}

void add_what_to_run(CLI::App& command, RunOptions& options, WorkloadChoice& choice) {
  add_list(command, "--workload", "W,...", "ONNX files, or: " + workload_choices(),
           [&](const FlagTexts& texts) { choice.lists = texts; });
  const auto set_task = [&](const std::string& task) {
    choice.task = options.task = task == "infer" ? Task::infer : Task::train;
  };
  command
      .add_option_function<std::string>(
          "--task", set_task, "Training, or inference with its latency (default: train; for a file, infer)")
      ->transform(CLI::IsMember({"train", "infer"}, CLI::ignore_case));
  const auto set_input_size = [&](const std::string& text) { choice.input_size = parse_input_size(text); };
  command
      .add_option_function<std::string>("--input-size", set_input_size,
                                        "For an ONNX file that leaves its sizes open")
      ->option_text("HxW");
  command
      .add_option_function<std::string>(
          "--input", [&](const std::string& file) { choice.input = file; },
          "Your own images, preprocessed, in place of generated ones")
      ->option_text("FILE.npy");
  add_list(command, "--engine", "E,...",
           joined(engine_words(), ", ") + " (default: cudnn; fused in int8; both to train cnn)",
           [&](const FlagTexts& texts) { options.engines = parse_engines(texts); });
  add_list(command, "--precision", "P,...",
           "fp32 (default), tf32, fp16, bf16; for inference, int8 (default for a quantised file)",
           [&](const FlagTexts& texts) { options.precisions = parse_precisions("--precision", texts); });
  add_list(command, "--gpu", "G,...", "Indices in PCI order, UUIDs, or all (default: 0)",
           [&](const FlagTexts& texts) { options.gpus = parse_gpus(texts); });
  command
      .add_flag("--suite", options.suite,
                "Run every workload, task, engine and precision that the card supports")
      ->option_text(" ");
  add_count(command, "--repeat", options.repeat, 1, 1000, "Make N runs of each, each in a fresh process");
  add_amount(command, "--soak", "MINUTES", options.soak_minutes, 1e5,
             "Test the card's health: repeat the same training, and compare bit for bit")
      ->excludes("--suite");
  command
      .add_flag("--data-parallel", options.data_parallel,
                "Train one model on all GPUs together, or on the ranks of mpirun or srun")
      ->option_text(" ")
      ->excludes("--soak");
}

void add_training(CLI::App& command, RunOptions& options) {
  add_amount(command, "-s,--size", "MB", options.size_mb, largest_megabytes,
             "The data set's size (default: the workload's; for cnn, 70% of the card)");
  add_count(command, "--images", options.images, 1, 1'000'000'000, "The data set's size, in images")
      ->excludes("--size");
  add_count(command, "-e,--epochs", options.epochs, 1, 100'000, "Passes over the data set");
  add_amount(command, "--seconds", "S", options.seconds, seconds_in_a_day,
             "Time about this many seconds of whole steps, in place of the epochs")
      ->excludes("--epochs", "--soak");
  add_list(command, "--batch", "N,...", "Images in a step, on each GPU. Each is a run",
           [&](const FlagTexts& texts) { options.batches = parse_batches(texts); });
  add_count(command, "--seed", options.seed, 0, std::numeric_limits<std::int64_t>::max(),
            "For the data and the initial weights (default: 0)");
  add_amount(command, "--learning-rate", "X", options.learning_rate, 1e38,
             "Any but the default, 0.001, flags a GPU run");
  add_amount(command, "--memory-limit", "MB", options.memory_limit_mb, largest_megabytes,
             "Use no more memory than this, data set included");
  add_count(command, "--shared-memory-limit", options.shared_memory_limit_kb, least_shared_memory_kb, 1024,
            "Run the fused engine as a card would whose multiprocessors have this much shared memory")
      ->option_text("KB");
}

void add_run_output(CLI::App& command, RunOptions& options, RunOutput& output) {
  command.add_option("--note", options.note, "Your own words, stored with each run")->type_name("TEXT");
  const auto set_dump = [&](const std::string& folder) {
    if (folder.empty()) throw UsageError("--dump needs the name of a folder.");
    options.dump = folder;
  };
  command
      .add_option_function<std::string>("--dump", set_dump,
                                        "Write the data, weights and losses as NumPy files")
      ->option_text("DIR")
      ->excludes("--suite", "--soak", "--seconds");
  command.add_flag("--profile", options.profile, "Show where a step's time goes, kernel by kernel")
      ->option_text(" ")
      ->excludes("--soak", "--data-parallel");
  command.add_flag_callback(
      "--no-save", [&] { output.save = false; }, "Leave the database alone");
  const auto set_format = [&](const std::string& format) { output.json = format == "json"; };
  command.add_option_function<std::string>("--format", set_format, "How to print the results")
      ->transform(CLI::IsMember({"table", "json"}, CLI::ignore_case));
}

// Those of one dash and several letters arrive here through `translate_original_flags`.
void add_original_flags(CLI::App& command, RunOptions& options) {
  command.add_flag("-a")->group("");
  command.add_flag("-m")->group("");
  command.add_flag("--cudnn-benchmark")->group("");
  const auto set_data_type = [&](const FlagTexts& texts) {
    options.precisions = parse_precisions("-dt", texts);
    options.original_fp32 = std::ranges::count(options.precisions, Precision::fp32) > 0;
  };
  add_list(command, "--data-type", "P", "", set_data_type)->group("");
  command.footer(
      "benchmark_cnn's flags work too: -a, -m -s MB, -e N, -mt W, -bs N, -dt FP32|FP16, -gpu G, -cudnn.");
}

// CLI11's own message for these would leave out the name of a flag that the help hides.
void refuse_clashes_of_original_flags(const CLI::App& command) {
  for (const char* other : {"-m", "--size", "--images"}) {
    if (command.count("-a") > 0 && command.count(other) > 0)
      throw UsageError(std::string("-a picks the size itself. Leave out -a or ") + other + ".");
  }
  if (command.count("--data-type") > 0 && command.count("--precision") > 0)
    throw UsageError("-dt and --precision both set the precision. Leave out one.");
}

// Only our own convolutions can be held to it, so on another engine it would be a false label.
void choose_engine_for_shared_memory_limit(RunOptions& options) {
  const std::vector<std::string> fused{std::string(engine_name::fused)};
  if (!options.engines.empty() && options.engines != fused) {
    throw UsageError("Only the fused engine can keep to --shared-memory-limit. Leave out that or --engine.");
  }
  options.engines = fused;
}

void refuse_what_a_protocol_cannot_do(const CLI::App& command, const RunOptions& options) {
  for (const std::string& engine : options.engines) {
    for (const char* flag : {"--seconds", "--soak", "--dump", "--profile", "--input", "--data-parallel"}) {
      if (find_engine(engine).protocol != nullptr && command.count(flag) > 0)
        throw UsageError(engine + " follows a published protocol, which has no " + flag +
                         ". Leave out one of them.");
    }
  }
}

// Inference has no weights that a soak could compare, and no gradients for ranks to sum.
void keep_to_training(const char* flag, RunOptions& options) {
  if (options.task == Task::infer || std::ranges::count(options.workloads, Task::infer, &Workload::task) > 0)
    throw UsageError(std::string(flag) + " is for training. Leave it out, or use --task train.");
  options.task = Task::train;
}

}  // namespace

Action define_run(CLI::App& command) {
  const auto options = std::make_shared<RunOptions>();
  const auto output = std::make_shared<RunOutput>();
  const auto choice = std::make_shared<WorkloadChoice>();
  add_what_to_run(command, *options, *choice);
  add_training(command, *options);
  add_run_output(command, *options, *output);
  add_original_flags(command, *options);
  return [options, output, choice, &command](const Store& store) {
    refuse_clashes_of_original_flags(command);
    refuse_what_a_protocol_cannot_do(command, *options);
    if (command.count("-m") > 0 && !options->size_mb && !options->images)
      options->size_mb = original_manual_size;
    if (options->shared_memory_limit_kb) choose_engine_for_shared_memory_limit(*options);
    if (options->dump && options->repeat > 1) throw UsageError("--dump takes one run. Leave out --repeat.");
    options->workloads = chosen_workloads(*choice);
    if (options->soak_minutes) keep_to_training("--soak", *options);
    if (options->data_parallel) keep_to_training("--data-parallel", *options);
    return run_all_cases(*options, *output, store) ? ExitStatus::done : ExitStatus::failed;
  };
}

}  // namespace cnnbench
