// The launches beside a convolution that its kernel can take over. Each `take_` function adds one to a merged
// launch and says whether it could; when it could not, it has changed nothing.
#pragma once

#include "compile/merge/listing.h"

namespace cnnbench::compile {

// A merged launch while it is put together.
template <class Kind>
struct Draft {
  Draft(Listing& its_listing, int its_place)
      : listing(its_listing), place(its_place), task{*listing.as<launch::Convolve>(place)}, members{place} {
    task.convolve.workspace = {};
  }

  // One block's epilogue may run before another's prologue, so neither may depend on the other.
  [[nodiscard]] bool has_independent_ends() const {
    return !task.before || !task.after ||
           !conflict(Instruction{*task.before}.uses(), Instruction{*task.after}.uses());
  }

  void add_to(Merge& merge, std::string_view kernel) const {
    merge.groups.push_back(
        {members, {.launch = task, .kernel = kernel, .value = listing[place].value}, following});
    merge.dropped.insert(dropped.begin(), dropped.end());
    merge.changed.insert(changed.begin(), changed.end());
  }

  Listing& listing;
  int place;  // of the convolution
  Kind task;
  std::set<int> members;
  std::vector<Instruction> following;
  std::set<int> dropped;
  std::map<int, Instruction> changed;
};

using ForwardDraft = Draft<launch::MergedForward>;
using BackwardDraft = Draft<launch::MergedBackward>;

// The activation that wrote the input. It is still stored, unless `hide_activation_before` follows.
bool take_activation_before(ForwardDraft& draft);
// It can be hidden if no launch but the convolution's own passes reads it.
bool hide_activation_before(ForwardDraft& draft);
bool take_statistics(ForwardDraft& draft);
bool take_activation_after(ForwardDraft& draft);

// The second pass of the norm that read the output. Likewise, it is still stored unless it is hidden.
bool take_norm_gradient(BackwardDraft& draft);
bool hide_norm_gradient(BackwardDraft& draft);
// The first backward pass of the chain that wrote the input.
bool take_gradient_sum(BackwardDraft& draft);
// The convolution's other backward pass, which is at this place. The caller sets the input that it reads.
void take_weight_gradient(BackwardDraft& draft, int place);

}  // namespace cnnbench::compile
