#include "compile/plan/planner.h"

#include <algorithm>

#include "compile/plan/proposals.h"

namespace cnnbench::compile {
namespace {

// A trial must win by more than this share of the time that it takes, which is about the timer's noise.
constexpr double least_gain = 0.01;
// Alone, a kernel finds its tensors in the L2 cache more often than it does in a step. So one that saves as
// many bytes as it moves is let off this share of its time.
constexpr double credit_for_bytes = 0.12;

bool is_in_every_step(const Kernel& kernel) { return kernel.needs().launches && !kernel.anchor().constant; }

// For a typical batch, so that what is fused without timing does not depend on the batch. A launch counts for
// a little, which settles ties.
double traffic(const Kernel& kernel) {
  constexpr int images = 64;
  constexpr double for_a_launch = 4096;
  return is_in_every_step(kernel) ? static_cast<double>(kernel.bytes(images)) + for_a_launch : 0;
}

// Of several trials, makes the one that saves most.
class Contest {
 public:
  explicit Contest(Cover& cover) : cover_(cover) {}

  // `judge` sees the cover as the trial leaves it, and returns what it saves, or none if it does not count.
  // Returns whether it counted.
  template <class Judge>
  bool enter(const std::function<void()>& trial, const Judge& judge) {
    trial();
    const std::optional<double> saved = cover_.settle() ? judge() : std::nullopt;
    if (saved && *saved > most_saved_ && !cover_.has_cycle()) {
      most_saved_ = *saved;
      best_ = trial;
    }
    cover_.undo();
    return saved.has_value();
  }

  [[nodiscard]] double most_saved() const { return most_saved_; }

  void finish() {
    if (!best_) return;
    best_();
    cover_.settle();
    cover_.commit();
  }

 private:
  Cover& cover_;
  double most_saved_ = 0;
  std::function<void()> best_;
};

class Planner {
 public:
  Planner(const StepGraph& graph, const Limits& limits, std::span<const KernelType> types)
      : graph_(graph), types_(types), cover_(graph, limits, types) {}

  // The copies that give an operation a dense input go first. They cost nothing if it can follow strides.
  void fuse_passes() {
    for (const bool only_copies : {true, false}) {
      for (int last = 0; last < std::ssize(graph_.operations); ++last) {
        const int region = cover_.owner(last);
        const auto* step = graph_.as<op::Step>(last);
        if (step == nullptr || !can_take_steps(region) || cover_.position(region) != last) continue;
        const bool densifies = step->does == op::Step::Kind::copy && graph_.type(step->output).is_dense();
        const auto is_step = [&](int operation) { return graph_.as<op::Step>(operation) != nullptr; };
        if ((densifies || !only_copies) && std::ranges::all_of(cover_.operations(region), is_step))
          fuse_pass(region, only_copies);
      }
    }
  }

  // The weight gradients are planned first, since a kernel for both gradients must beat the best of them. The
  // data gradients come next, since their kernels decide what the forward pass has to store. That may change
  // what the weight gradients read, so they are planned again at the end. Blocks come after their pass's
  // single layers, whose best times they must beat.
  void fuse_convolutions(Chooser& chooser) {
    const bool infers = graph_.layout.infers();
    for (const Pass pass :
         {Pass::weight_gradient, Pass::data_gradient, Pass::forward, Pass::weight_gradient}) {
      for (const int index : convolutions(pass)) {
        if (cover_.owner(index) >= 0)
          try_proposals(index, proposals_for(cover_, index), chooser, Trial::for_real);
      }
      if (!infers && pass != Pass::weight_gradient) fuse_blocks(convolutions(pass), chooser);
    }
    if (infers) fuse_blocks(convolutions(), chooser);
  }

  // More than one type of kernel may take an attention.
  void choose_attention(Chooser& chooser) {
    for (int index = 0; index < std::ssize(graph_.operations); ++index) {
      const int region = cover_.owner(index);
      if (region < 0 || graph_.as<op::Products>(index) == nullptr) continue;
      Contest contest(cover_);
      for (const KernelType& type : types_) {
        if (type.suits || &type == &cover_.kernel(region).type()) continue;
        contest.enter([&] { cover_.insist_on(region, type); },
                      [&]() -> std::optional<double> {
                        if (&cover_.kernel(region).type() != &type) return std::nullopt;
                        return cover_.saving([&](const Kernel& kernel) { return chooser.seconds(kernel); });
                      });
      }
      contest.finish();
    }
  }

  [[nodiscard]] std::vector<Kernel> kernels() const { return cover_.in_order(); }

 private:
  enum class Trial { to_compare, for_real };

  [[nodiscard]] std::vector<int> convolutions(std::optional<Pass> pass = {}) const {
    std::vector<int> found;
    for (int index = 0; index < std::ssize(graph_.operations); ++index) {
      const auto* convolution = graph_.as<op::Convolve>(index);
      if (convolution != nullptr && (!pass || convolution->shape.pass == pass)) found.push_back(index);
    }
    return found;
  }

  // Neighbouring blocks may want the same layer, so those that save most go first.
  void fuse_blocks(const std::vector<int>& firsts, Chooser& chooser) {
    const auto try_blocks = [&](int index, Trial trial) {
      return cover_.owner(index) < 0
                 ? 0
                 : try_proposals(index, block_proposals_for(cover_, index), chooser, trial);
    };
    std::multimap<double, int, std::greater<>> by_saving;
    for (const int index : firsts) by_saving.emplace(try_blocks(index, Trial::to_compare), index);
    for (const auto& [saving, index] : by_saving) {
      if (saving > 0) try_blocks(index, Trial::for_real);
    }
  }

  [[nodiscard]] bool can_take_steps(int region) const {
    return region >= 0 && !cover_.kernel(region).type().suits && is_in_every_step(cover_.kernel(region));
  }

  // A run of steps may join what makes its input, or its first reader, which then stores it for the others.
  // Or each of its readers may work it out for itself.
  void fuse_pass(int region, bool only_with_readers) {
    const std::vector<int> steps = cover_.operations(region);
    const op::Step& last = *graph_.as<op::Step>(steps.back());
    std::vector<int> readers = cover_.readers(last.output);
    std::ranges::sort(readers, {}, [&](int reader) { return cover_.position(reader); });
    Contest contest(cover_);
    const auto judge = [&] { return std::optional(cover_.saving(traffic)); };
    const auto try_joining = [&](int other) {
      const auto trial = [&, other] {
        cover_.copy(other, steps);
        cover_.drop(region);
      };
      if (other != region && can_take_steps(other)) contest.enter(trial, judge);
    };
    if (!readers.empty()) try_joining(readers.front());
    // Each reader of a sum of two tensors would have to load both, and keep both in memory until then.
    const auto joins_two_tensors = [&](int operation) {
      const op::Step& step = *graph_.as<op::Step>(operation);
      return step.does == op::Step::Kind::binary && graph_.shape(step.operand).area() > 1;
    };
    if (readers.size() > 1 && std::ranges::none_of(steps, joins_two_tensors) &&
        std::ranges::all_of(readers, [&](int reader) { return can_take_steps(reader); })) {
      contest.enter(
          [&] {
            for (const int reader : readers) cover_.copy(reader, steps);
          },
          judge);
    }
    if (!only_with_readers)
      try_joining(cover_.owner(graph_[graph_.as<op::Step>(steps.front())->input].producer));
    contest.finish();
  }

  // Returns the seconds that the best of them saves.
  double try_proposals(int convolution, const Proposals& proposals, Chooser& chooser, Trial purpose) {
    const int region = cover_.owner(convolution);
    const KernelType& present = cover_.kernel(region).type();
    const auto seconds = [&](const Kernel& kernel) { return chooser.seconds(kernel); };
    const auto launches = [](const Kernel& kernel) { return is_in_every_step(kernel) ? 1.0 : 0.0; };
    Contest contest(cover_);
    for (const KernelType& type : types_) {
      if (!type.suits || !type.suits(graph_.as<op::Convolve>(convolution)->shape)) continue;
      for (const std::vector<Proposal>& alternatives : proposals) {
        for (const Proposal& proposal : alternatives) {
          const auto trial = [&] {
            apply(cover_, region, proposal);
            cover_.insist_on(region, type);
          };
          const auto judge = [&]() -> std::optional<double> {
            if (&cover_.kernel(region).type() != &type || cover_.has_cycle()) return std::nullopt;
            // Timing is spent only on what moves less, or runs the convolution in another way.
            const bool is_leaner = cover_.saving(traffic) > 0 || cover_.saving(launches) > 0;
            const bool is_another_way = &type != &present && &alternatives == &proposals.front();
            if (!is_leaner && !is_another_way) return 0;
            if (seconds(cover_.kernel(region)) >= Choice::never) return std::nullopt;
            const double saved_share =
                std::clamp(cover_.saving(traffic) / std::max(traffic(cover_.kernel(region)), 1.0), 0.0, 1.0);
            return cover_.saving(seconds) +
                   (credit_for_bytes * saved_share - least_gain) * seconds(cover_.kernel(region));
          };
          if (contest.enter(trial, judge)) break;
        }
      }
    }
    if (purpose == Trial::for_real) contest.finish();
    return contest.most_saved();
  }

  const StepGraph& graph_;
  std::span<const KernelType> types_;
  Cover cover_;
};

}  // namespace

const Choice& Chooser::operator()(const Kernel& kernel, int images) {
  const auto [known, is_new] = known_.try_emplace({kernel.signature(), images});
  Choice& choice = known->second;
  if (!is_new) return choice;
  // An epoch's last batch is one step, which does not repay a long search.
  choice = timer_(kernel, images, images == kernel.graph().images ? Search::thorough : Search::brief);
  // With a lack of memory, a smaller data set gives a fairer score than whatever still runs.
  if (choice.seconds < Choice::never || choice.out_of_memory || !kernel.type().depends_on_batch)
    return choice;
  if (Choice other = timer_(kernel, images, Search::last_resort);
      other.candidate >= 0 || choice.candidate < 0) {
    if (other.candidate < 0 && other.failure == Choice{}.failure) other.failure = choice.failure;
    choice = std::move(other);
  }
  return choice;
}

double Chooser::seconds(const Kernel& kernel) {
  return is_in_every_step(kernel) ? (*this)(kernel, kernel.graph().images).seconds : 0;
}

std::vector<Kernel> plan_kernels(const StepGraph& graph, const Limits& limits,
                                 std::span<const KernelType> types, Chooser* chooser) {
  Planner planner(graph, limits, types);
  planner.fuse_passes();
  if (chooser != nullptr) {
    planner.fuse_convolutions(*chooser);
    planner.choose_attention(*chooser);
  }
  return planner.kernels();
}

}  // namespace cnnbench::compile
