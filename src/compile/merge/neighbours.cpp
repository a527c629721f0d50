#include "compile/merge/neighbours.h"

#include <algorithm>

#include "kernels/layers/sweep_shape.h"

namespace cnnbench::compile {
namespace {

// A layer kernel sees a tensor as pixels of channels. A convolution may see cells, or one long row.
bool matches_input(const launch::Matrix& image, const Convolution& shape) {
  return image.rows == shape.height * shape.width && image.channels == shape.channels;
}

bool matches_output(const launch::Matrix& image, const Convolution& shape) {
  return image.rows == shape.output_height() * shape.output_width() && image.channels == shape.filters;
}

Region partial_sums(Listing& listing, int channels) {
  return listing.new_buffer(std::int64_t{kernels::layers::summing_blocks} * channels * 8);
}

// Drops what shows a tensor, if only these convolution passes read it.
template <class Kind>
bool hide(Draft<Kind>& draft, const Region& tensor) {
  const Listing& listing = draft.listing;
  const Listing::Readers readers = listing.readers(tensor, *draft.members.begin());
  const auto is_own_pass = [&](int place) {
    const auto* pass = listing.as<launch::Convolve>(place);
    return pass != nullptr && pass->node == draft.task.convolve.node && Region(pass->residual) != tensor;
  };
  const auto is_needed = [&](int place) {
    const auto* show = listing.as<launch::Show>(place);
    return show->signal == Signal::value && is_output(listing.layout().network(), show->value);
  };
  if (!std::ranges::all_of(readers.launches, is_own_pass) || std::ranges::any_of(readers.shows, is_needed))
    return false;
  draft.dropped.insert(readers.shows.begin(), readers.shows.end());
  return true;
}

bool has_slope(const launch::FunctionGradient& from) {
  return from.mask || from.pointwise.function != launch::Function::identity;
}

// The gradient before the function, which is all that exists of it once the sum is merged.
std::optional<Instruction> show_of_sum(const Listing& listing, int place, const Region& gradient) {
  const NetworkLayout& layout = listing.layout();
  const fusion::Chain& chain = *layout.fusions().holding<fusion::Chain>(listing[place].value);
  const ValueId summed = chain.max_pool ? chain.output : layout.network()[chain.activation.value()].inputs[0];
  if (summed == chain.input) return std::nullopt;
  return Instruction{
      launch::Show{summed, Signal::gradient, layout.element(), layout.of(chain.output), gradient}, "show",
      chain.output};
}

}  // namespace

bool take_activation_before(ForwardDraft& draft) {
  launch::Convolve& convolve = draft.task.convolve;
  const std::optional<int> place = draft.listing.writer(convolve.input, draft.place);
  const auto* activate = draft.listing.as<launch::Activate>(place);
  if (activate == nullptr || Region(activate->output) != convolve.input ||
      !matches_input(activate->image, convolve.shape) || Region(convolve.residual) == convolve.input) {
    return false;
  }
  draft.members.insert(*place);
  draft.task.before = *activate;
  convolve.input = activate->input;
  return true;
}

bool hide_activation_before(ForwardDraft& draft) {
  if (!hide(draft, draft.task.before.value().output)) return false;
  draft.task.before->output = draft.task.before->mask = {};
  return true;
}

bool take_statistics(ForwardDraft& draft) {
  const launch::Convolve& convolve = draft.task.convolve;
  for (const int place : draft.listing.readers(convolve.output, draft.place).launches) {
    const auto* statistics = draft.listing.as<launch::BatchStatistics>(place);
    // Over so few values as a batch has images, plain sums of squares may cancel.
    if (statistics == nullptr || !matches_output(statistics->image, convolve.shape) ||
        statistics->image.rows == 1)
      continue;
    draft.members.insert(place);
    draft.task.statistics = *statistics;
    draft.task.statistics->input = {};
    draft.task.statistics->scratch = partial_sums(draft.listing, convolve.shape.filters);
    return true;
  }
  return false;
}

bool take_activation_after(ForwardDraft& draft) {
  launch::Convolve& convolve = draft.task.convolve;
  const Listing::Readers readers = draft.listing.readers(convolve.output, draft.place);
  if (convolve.shape.epilogue.any() || readers.launches.empty()) return false;
  const auto* activate = draft.listing.as<launch::Activate>(readers.launches.front());
  if (activate == nullptr || Region(activate->input) != convolve.output ||
      !matches_output(activate->image, convolve.shape) || Region(activate->residual) == convolve.output ||
      activate->gate) {
    return false;
  }
  draft.members.insert(readers.launches.front());
  draft.task.after = *activate;
  draft.task.after->input = {};
  if (readers.launches.size() == 1 && readers.shows.empty()) convolve.output = {};
  return true;
}

bool take_norm_gradient(BackwardDraft& draft) {
  Listing& listing = draft.listing;
  launch::Convolve& convolve = draft.task.convolve;
  const std::optional<int> place = listing.writer(convolve.output, draft.place);
  const auto* found = listing.as<launch::NormGradient>(place);
  if (found == nullptr || !matches_output(found->image, convolve.shape)) return false;
  launch::NormGradient norm = *found;
  // The kernels take no slope as they load, so the norm's first pass has to store its result.
  if (has_slope(norm.from) || norm.from.gate || norm.from.doutput_pitch != norm.image.channels) {
    const int first_pass = listing.writer(norm.dinput_coefficients, *place).value();
    Instruction& storing = draft.changed[first_pass] = listing[first_pass];
    const Region gradient = listing.new_buffer(norm.dinput.bytes);
    std::get<launch::SumGradient>(storing.launch).gradient = gradient;
    norm.from = {gradient, norm.image.channels};
  }
  draft.members.insert(*place);
  draft.task.before = norm;
  convolve.output = norm.from.doutput;
  return true;
}

bool hide_norm_gradient(BackwardDraft& draft) {
  if (!hide(draft, draft.task.before.value().dinput)) return false;
  draft.task.before->dinput = {};
  return true;
}

bool take_gradient_sum(BackwardDraft& draft) {
  Listing& listing = draft.listing;
  launch::Convolve& convolve = draft.task.convolve;
  const Region share = convolve.input;
  const Listing::Readers readers = listing.readers(share, draft.place);
  const auto* found =
      readers.launches.empty() ? nullptr : listing.as<launch::SumGradient>(readers.launches.front());
  if (found == nullptr || found->from.gate || found->dinput ||
      found->from.doutput_pitch != found->layout.channels ||
      !matches_input({{}, found->layout.height * found->layout.width, found->layout.channels},
                     convolve.shape)) {
    return false;
  }
  const int place = readers.launches.front();
  launch::SumGradient sum = *found;
  if (Region(sum.second) == share && sum.second_stride == 1) std::swap(sum.from.doutput, sum.second);
  if (Region(sum.from.doutput) != share || Region(sum.second) == share) return false;
  if (!sum.gradient) sum.gradient = share;

  if (sum.second || has_slope(sum.from)) {
    // The share itself is never stored. Only the norm's second pass may want it, and the result serves that.
    const auto* norm =
        readers.launches.size() == 2 ? listing.as<launch::NormGradient>(readers.launches.back()) : nullptr;
    if (norm != nullptr && Region(norm->dinput_coefficients) == sum.dinput_coefficients) {
      Instruction& plain = draft.changed[readers.launches.back()] = listing[readers.launches.back()];
      std::get<launch::NormGradient>(plain.launch).from = {Region(sum.gradient), sum.layout.channels};
    } else if (readers.launches.size() > 1) {
      return false;
    }
    draft.dropped.insert(readers.shows.begin(), readers.shows.end());
    // A sum of two shares is shown already.
    if (const auto show = sum.second ? std::nullopt : show_of_sum(listing, place, sum.gradient))
      draft.following.push_back(*show);
  } else if (Region(sum.gradient) != share) {
    return false;
  }
  convolve.input = sum.gradient;
  sum.from.doutput = {};
  if (sum.scratch) sum.scratch = partial_sums(listing, sum.layout.channels);
  draft.members.insert(place);
  draft.task.after = sum;
  return true;
}

void take_weight_gradient(BackwardDraft& draft, int place) {
  Listing& listing = draft.listing;
  const launch::Convolve& of_weights = *listing.as<launch::Convolve>(place);
  const Region chunks =
      listing.new_buffer(kernels::layers::summing_blocks * of_weights.shape.weight_values() * 4);
  draft.task.partial_dweights = chunks;
  draft.members.insert(place);
  draft.following.push_back(
      {launch::FinishWeightGradient{draft.task.convolve.shape, chunks, of_weights.weights},
       "finish_weight_gradient", of_weights.node, listing[place].stream});
}

}  // namespace cnnbench::compile
