#include "measure/cases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "hardware/doctor/diagnosis.h"
#include "measure/card_choice.h"
#include "measure/sizing.h"
#include "network/graph/quantization.h"
#include "record/engine_names.h"

namespace cnnbench {
namespace {

// So that a 4 GB card has a ResNet score to compare.
constexpr std::string_view workload_with_second_batch = "resnet50";
constexpr int second_batch = 64;

const std::vector<Workload>& built_in_workloads(Task task) {
  return task == Task::train ? all_workloads() : inference_workloads();
}

struct UsableEngine {
  std::string name;
  const EngineFactory* factory = nullptr;  // or else it has a protocol
  std::vector<Precision> precisions;
  const Protocol* protocol = nullptr;

  [[nodiscard]] bool trains(const Workload& workload) const {
    return protocol == nullptr || std::ranges::count(protocol->workloads, workload.name) > 0;
  }
  [[nodiscard]] bool runs_by_default(const Workload& workload, Task task) const {
    return protocol != nullptr || &workload == &built_in_workloads(task).front();
  }
  [[nodiscard]] bool has(Precision precision) const { return std::ranges::count(precisions, precision) > 0; }
  [[nodiscard]] Precision default_precision() const {
    return protocol != nullptr && !protocol->has_fp32 ? Precision::fp16 : Precision::fp32;
  }
};

// Whether PyTorch can use the card is found out by the run itself, since starting it takes seconds.
UsableEngine offer_protocol(const std::string& name, const Protocol& protocol, const Card& card) {
  UsableEngine engine{name, nullptr, {}, &protocol};
  if (protocol.has_fp32) engine.precisions.push_back(Precision::fp32);
  if (protocol.has_fp16 && card_has_precision(card.compute_capability, Precision::fp16))
    engine.precisions.push_back(Precision::fp16);
  return engine;
}

// Turns what `open` throws into a DiagnosedError.
template <class Open>
auto diagnosed(const std::string& name, const std::optional<Card>& card, const Machine& machine,
               const Open& open) {
  try {
    return open();
  } catch (const ModuleError& error) {
    throw DiagnosedError(diagnose_module(name, error, machine.build));
  } catch (const DiagnosedError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw DiagnosedError(diagnose_gpu_error(card.value_or(Card{}), error.what()));
  }
}

UsableEngine open_engine(const std::string& name, const std::optional<Card>& card, const Machine& machine) {
  return diagnosed(name, card, machine, [&] {
    const EngineFactory& factory = machine.load(name);
    return UsableEngine{name, &factory, factory.precisions(card ? card->ordinal : 0)};
  });
}

// An engine may need libraries for some workloads and not for others.
void check_libraries(const UsableEngine& engine, const Workload& workload, const Card& card,
                     const Machine& machine) {
  diagnosed(engine.name, card, machine, [&] {
    for (const LibraryVersion& library : engine.factory->libraries(workload)) {
      if (library.name != "cudnn") continue;
      if (const auto problem = diagnose_cudnn(card, machine.survey, library.version))
        throw DiagnosedError(*problem);
    }
  });
}

// The cases of one card, or of the CPU.
class CasesOfADevice {
 public:
  CasesOfADevice(const RunOptions& options, std::optional<Card> card, const Machine& machine,
                 Progress& progress)
      : options_(options), card_(std::move(card)), machine_(machine), progress_(progress) {
    if (!card_) {
      engines_.push_back(open_engine(std::string(engine_name::cpu), card_, machine));
      return;
    }
    open_gpu_engines(machine);
    if (options.original_fp32 && engines_.front().protocol == nullptr &&
        card_has_precision(card_->compute_capability, Precision::tf32)) {
      progress.note(
          "On this card benchmark_cnn's FP32 ran its convolutions in TF32. This run is true fp32; "
          "--precision tf32 is the original's arithmetic.");
    }
  }

  void add_to(std::vector<Case>& cases) {
    const std::vector<const Workload*> workloads = wanted_workloads();
    if (std::ranges::count(options_.precisions, Precision::int8) > 0 &&
        std::ranges::count(workloads, Task::infer, &Workload::task) == 0)
      throw UsageError("int8 is for inference only. Use --task infer, or train in another precision.");
    for (const Workload* workload : workloads) {
      requested_images(options_, *workload);  // a wrong size is refused before any run
      const std::vector<UsableEngine> able = engines_for(*workload);
      for (const Precision precision : wanted_precisions(*workload)) {
        if (precision == Precision::int8) {
          add_int8(*workload, cases);
        } else {
          add_precision(*workload, able, precision, cases);
        }
      }
    }
    if (cases.empty() && !left_out_.empty()) throw Error(left_out_.front());
    for (const std::string& reason : left_out_) progress_.note(reason);
  }

 private:
  void open_gpu_engines(const Machine& machine) {
    const bool named = !options_.engines.empty();
    const std::vector<std::string> names = named ? options_.engines : default_engines();
    for (const std::string& name : names) {
      const EngineEntry& entry = find_engine(name);
      if (!entry.on_gpu) continue;
      if (entry.protocol != nullptr) {
        engines_.push_back(offer_protocol(name, *entry.protocol, *card_));
        continue;
      }
      if (const auto problem = diagnose_card(*card_, machine.survey, machine.build))
        throw DiagnosedError(*problem);
      try {
        engines_.push_back(open_engine(name, card_, machine));
      } catch (const DiagnosedError& error) {
        if (named || (name == names.back() && engines_.empty())) throw;
        left_out_.push_back(fmt::format("The {} engine cannot run. {}", name, error.what()));
      }
    }
  }

  [[noreturn]] void refuse(const Workload& workload) const {
    if (!left_out_.empty()) throw Error(left_out_.front());
    const std::string& engine = engines_.front().name;
    if (workload.task == Task::train && engines_.front().trains(for_inference(workload)))
      throw UsageError(
          fmt::format("The {} engine does not train {}. Use --task infer.", engine, workload.name));
    throw UsageError(fmt::format("The {} engine does not {} {}. Use --engine {}.", engine,
                                 workload.task == Task::train ? "train" : "run", workload.name,
                                 engine == engine_name::cudnn ? engine_name::cpu : engine_name::cudnn));
  }

  // Unless workloads are named, a suite gives an engine all that it trains, and any other run its default.
  [[nodiscard]] bool is_wanted(const UsableEngine& engine, const Workload& workload) const {
    const bool is_asked =
        options_.suite || !options_.engines.empty() || engine.factory->runs_by_default(workload);
    return engine.trains(workload) && is_asked &&
           (options_.suite || !options_.workloads.empty() ||
            engine.runs_by_default(workload, options_.task.value_or(Task::train)));
  }

  [[nodiscard]] std::vector<const Workload*> wanted_workloads() const {
    if (!options_.workloads.empty()) return options_.workloads;
    std::vector<const Workload*> workloads;
    for (const Task task : {Task::train, Task::infer}) {
      if (task != options_.task.value_or(task)) continue;
      for (const Workload& workload : built_in_workloads(task)) {
        if (std::ranges::any_of(engines_,
                                [&](const UsableEngine& engine) { return is_wanted(engine, workload); }))
          workloads.push_back(&workload);
      }
    }
    if (workloads.empty()) refuse(built_in_workloads(options_.task.value_or(Task::train)).front());
    return workloads;
  }

  bool has_libraries(const UsableEngine& engine, const Workload& workload) {
    try {
      if (card_ && engine.factory != nullptr) check_libraries(engine, workload, *card_, machine_);
      return true;
    } catch (const DiagnosedError& error) {
      if (!options_.engines.empty() && (!options_.suite || !options_.workloads.empty())) throw;
      const std::string reason =
          fmt::format("The {} engine cannot run{}. {}", engine.name,
                      engine.factory->runs_by_default(workload) ? "" : " every workload", error.what());
      if (std::ranges::count(left_out_, reason) == 0) left_out_.push_back(reason);
      return false;
    }
  }

  std::vector<UsableEngine> engines_for(const Workload& workload) {
    std::vector<UsableEngine> able;
    std::ranges::copy_if(engines_, std::back_inserter(able), [&](const UsableEngine& engine) {
      return is_wanted(engine, workload) && has_libraries(engine, workload);
    });
    if (able.empty() && options_.suite && options_.workloads.empty()) return able;
    if (able.empty()) refuse(workload);
    // A soak takes as long as it was asked to, so it has one engine: the last, which works the card hardest.
    if (options_.soak_minutes && options_.engines.empty()) able.erase(able.begin(), able.end() - 1);
    return able;
  }

  [[nodiscard]] bool all_precisions_wanted() const { return options_.suite && options_.precisions.empty(); }

  [[nodiscard]] std::vector<Precision> wanted_precisions(const Workload& workload) const {
    if (!options_.precisions.empty()) return options_.precisions;
    if (options_.suite) return {all_precisions.begin(), all_precisions.end()};
    if (is_quantized(workload.network)) return {Precision::int8};
    return {floating_precisions.begin(), floating_precisions.end()};
  }

  [[nodiscard]] std::string lacks(const UsableEngine& engine, Precision precision) const {
    std::vector<std::string_view> names;
    std::ranges::transform(engine.precisions, std::back_inserter(names), precision_name);
    return fmt::format("The {} engine has no {}{}. It has {}.", engine.name, precision_name(precision),
                       card_ ? " on the " + card_->name : "",
                       names.empty() ? "no other precision" : fmt::format("{}", fmt::join(names, ", ")));
  }

  [[nodiscard]] std::vector<int> batches(const Workload& workload, const UsableEngine& engine) const {
    if (!options_.batches.empty()) return options_.batches;
    if (engine.protocol != nullptr) return {engine.protocol->batch.value_or(workload.batch)};
    if (!card_) return {cpu_batch(workload)};
    if (options_.suite && workload.name == workload_with_second_batch) return {workload.batch, second_batch};
    return {workload.batch};
  }

  void add_precision(const Workload& workload, const std::vector<UsableEngine>& able, Precision precision,
                     std::vector<Case>& cases) {
    const bool by_default = options_.precisions.empty() && !options_.suite;
    const auto has = [&](const UsableEngine& engine) { return engine.has(precision); };
    for (const UsableEngine& engine : able) {
      if (by_default && precision != engine.default_precision()) continue;
      if (has(engine)) {
        for (const int batch : batches(workload, engine))
          cases.push_back({&workload, engine.name, precision, batch, card_});
      } else if (!all_precisions_wanted()) {
        // `--engine pytorch --precision fp16` asks for the protocols that have it.
        const bool named = !options_.engines.empty() && engine.protocol == nullptr;
        const bool others_run = (by_default && engines_.size() > 1) ||
                                std::ranges::any_of(options_.workloads.empty() ? engines_ : able, has);
        if (named || !others_run) throw Error(lacks(engine, precision));
        note_once(lacks(engine, precision));
      }
    }
  }

  // A run that names no engine takes those that have int8, whichever would run the workload otherwise.
  void add_int8(const Workload& workload, std::vector<Case>& cases) {
    if (workload.task == Task::train) {
      if (!options_.suite) note_once("int8 is for inference only, so no training runs in it.");
      return;
    }
    const std::size_t earlier = cases.size();
    for (const UsableEngine& engine : engines_) {
      if (engine.has(Precision::int8) && has_libraries(engine, workload)) {
        for (const int batch : batches(workload, engine))
          cases.push_back({&workload, engine.name, Precision::int8, batch, card_});
      } else if (!options_.engines.empty() && !all_precisions_wanted()) {
        refuse_int8(engine);
      }
    }
    if (cases.size() == earlier && !all_precisions_wanted()) refuse_int8(engines_.back());
  }

  [[noreturn]] void refuse_int8(const UsableEngine& engine) const {
    const char* for_a_file = options_.precisions.empty()
                                 ? " The file is quantised, and --precision fp32 runs it in floating point."
                                 : "";
    if (card_ && !card_has_precision(card_->compute_capability, Precision::int8)) {
      throw Error(fmt::format("The {} has no int8, which needs compute capability 6.1 or newer.{}",
                              card_->name, for_a_file));
    }
    if (!left_out_.empty()) throw Error(left_out_.back());
    throw Error(fmt::format("The {} engine has no int8. Use --engine {}.{}", engine.name, engine_name::fused,
                            for_a_file));
  }

  void note_once(const std::string& note) {
    if (noted_.insert(note).second) progress_.note(note);
  }

  const RunOptions& options_;
  std::optional<Card> card_;
  const Machine& machine_;
  Progress& progress_;
  std::vector<UsableEngine> engines_;
  std::vector<std::string> left_out_;
  std::set<std::string> noted_;
};

}  // namespace

std::string Case::describe() const {
  return fmt::format("{} on {}, {}, batch {}", workload->name, engine, precision_name(precision), batch);
}

Machine this_machine(const RunOptions& options) {
  return {names_only_the_cpu(options) ? CardSurvey{} : survey_cards(), this_build(),
          std::getenv("SLURM_JOB_ID") != nullptr};
}

CaseList choose_cases(const RunOptions& options, const Machine& machine, Progress& progress) {
  const std::vector<Card> cards = choose_cards(options, machine.survey, machine.in_slurm_job, progress);
  CaseList list;
  for (const Card& card : cards) {
    try {
      std::vector<Case> cases;
      CasesOfADevice(options, card, machine, progress).add_to(cases);
      list.cases.insert(list.cases.end(), cases.begin(), cases.end());
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      if (cards.size() == 1) throw;
      list.unusable_cards.push_back(fmt::format("GPU {} is left out. {}", card.index, error.what()));
    }
  }
  if (cards.empty() || std::ranges::count(options.engines, engine_name::cpu) > 0) {
    CasesOfADevice(options, std::nullopt, machine, progress).add_to(list.cases);
  }
  if (options.dump && list.cases.size() > 1) {
    throw UsageError(
        "--dump takes one run. Name one workload, engine, precision, batch and GPU, such as --engine fused.");
  }
  if (options.profile && std::ranges::count(list.cases, engine_name::cpu, &Case::engine) > 0) {
    throw UsageError(
        "--profile times a GPU's kernels, and the cpu engine has none. Leave it out, or use --engine cudnn "
        "or "
        "fused.");
  }
  return list;
}

}  // namespace cnnbench
