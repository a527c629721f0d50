#include "engine/providers/library/library_provider.h"

#include <fmt/core.h>

#include <map>

#include "engine/providers/library/packed_pixels.h"
#include "engine/providers/steps.h"
#include "kernels/layers/convert.h"

namespace cnnbench::providers {
namespace {

using compile::Candidate;
using compile::Search;

bool is_for_a_library(const Convolution& shape) { return shape.precision != Precision::int8; }

// A region as a library is asked for it.
struct LibraryCall {
  Convolution shape;
  Operands operands;
  const float* bias = nullptr;
  bool caps_at_six = false;  // the libraries have ReLU but not ReLU6
  bool infers = false;
  PlanLimits limits;
  Search search = Search::thorough;
};

int pitch_of(const TensorType& type) { return type.is_dense() ? 0 : static_cast<int>(type.pixel_stride); }

// Training uses none of cuDNN's fusions: with its batch statistics, a convolution is slower than the two
// apart.
void take_forward_pass(Match& match, const op::Convolve& convolve, LibraryCall& call) {
  Convolution& shape = call.shape;
  const TensorId input = pitched_source(match, convolve.input);
  const Run after = match.take_run_after(convolve.output);
  Pattern pattern(match, after);
  call.bias = pattern.bias();
  call.operands.residual = match.read_dense(pattern.residual());
  const Function function = pattern.clamp();
  const TensorType& output = match.type(after.result());
  call.caps_at_six = function == Function::relu6;
  call.operands.input = const_cast<void*>(match.read(input));
  call.operands.output = match.write(after.result());
  shape.epilogue = {call.bias != nullptr, call.operands.residual != nullptr,
                    call.caps_at_six ? Function::relu : function};
  shape.input_pitch = pitch_of(match.type(input));
  shape.output_pitch = pitch_of(output);
  match.require(output.has_pitch() && (after.links.empty() || output.padded_channels == shape.filters));
  match.require(shape.input_pitch == 0 || match.type(input).padded_channels == shape.channels);
  match.require(shape.output_pitch == 0 || (!shape.epilogue.residual && !call.caps_at_six));
  // No library has a fast kernel for groups with an epilogue or a pitch.
  const bool is_plain = !shape.epilogue.any() && !shape.has_pitch();
  match.require(is_plain || (call.infers && shape.groups == 1));
}

LibraryCall take_convolution(Match& match) {
  const auto* convolve = match.take<op::Convolve>();
  LibraryCall call{.shape = convolve->shape.of_images(match.images()),
                   .infers = match.graph().layout.infers(),
                   .search = match.binding().search};
  const auto operand = [&](TensorId tensor) {
    return tensor == convolve->result() ? match.write(tensor) : const_cast<void*>(match.read(tensor));
  };
  call.operands.weights = operand(convolve->weights);
  match.read(convolve->filter_scales);  // only `library_stand_in` is given a layer that has any
  if (call.shape.pass == Pass::forward) {
    take_forward_pass(match, *convolve, call);
  } else {
    call.operands.input = operand(convolve->input);
    call.operands.output = operand(convolve->output);
  }
  call.limits = {std::min(match.limits().workspace_bytes, convolve->shape.useful_workspace_bytes()),
                 match.limits().deterministic};
  if (call.search == Search::brief) call.limits.candidates = 2;
  match.needs_workspace_of_at_most(call.limits.workspace_bytes);
  return call;
}

// `asked` is the call's own convolution, or one with packed pixels. Its constants are the bias in the
// tensors' type, and then the repeated weights.
Candidate candidate_of(const LibraryCall& call, const Convolution& asked,
                       std::shared_ptr<const ConvolutionPlan> plan) {
  const Convolution& shape = call.shape;
  const int pixels = asked.filters / shape.filters;
  const std::int64_t bias_bytes =
      compile::round_up(std::int64_t{sizeof(float)} * asked.filters, compile::buffer_alignment);
  const auto weights_in = [=](void* constants) { return static_cast<std::byte*>(constants) + bias_bytes; };
  Candidate candidate{.interface = plan->facts().interface,
                      .variant = plan->facts().algorithm,
                      .workspace_bytes = plan->facts().workspace_bytes,
                      .constant_bytes = bias_bytes + (pixels > 1 ? asked.operand_bytes()[1] : 0)};
  if (pixels > 1) {
    candidate.variant += fmt::format(", {} pixels at once", pixels);
    candidate.prepare = [=](const Call& launch) {
      layers::repeat_filters({shape.element(), pixels, shape.filters, shape.channels, call.operands.weights,
                              call.bias, weights_in(launch.constants), launch.constants},
                             launch.stream);
    };
  } else if (call.bias != nullptr) {
    candidate.prepare = [=](const Call& launch) {
      layers::narrow(shape.element(), call.bias, shape.filters, launch.constants, launch.stream);
    };
  }
  if (call.caps_at_six) candidate.variant += ", then cap";
  candidate.run = [=, plan = std::move(plan)](const Call& launch) {
    Operands operands = call.operands;
    operands.workspace = launch.workspace;
    operands.bias = launch.constants;
    if (pixels > 1) operands.weights = weights_in(launch.constants);
    plan->run(operands, launch.stream);
    // Few values reach 6, so capping them is little more than a read.
    if (call.caps_at_six) layers::cap_at_six(output_matrix(shape), operands.output, launch.stream);
  };
  return candidate;
}

compile::KernelType library_type(std::function<std::vector<Candidate>(const LibraryCall&)> candidates) {
  const auto match = [candidates = std::move(candidates)](Match& region) {
    region.offer_each([&candidates, call = take_convolution(region)] { return candidates(call); });
  };
  return {"convolution", "NVIDIA", match, is_for_a_library,
          /*depends_on_batch=*/true};
}

class LibraryProvider final : public Provider {
 public:
  explicit LibraryProvider(std::shared_ptr<ConvolutionLibrary> library) : library_(std::move(library)) {}

  std::vector<compile::KernelType> kernel_types() override {
    return {library_type([this](const LibraryCall& call) { return candidates(call); })};
  }
  void expect(const std::vector<Convolution>& convolutions, const compile::Limits& limits) override {
    std::vector<Convolution> asked;
    std::ranges::copy_if(convolutions, std::back_inserter(asked), is_for_a_library);
    library_->expect(asked, {limits.workspace_bytes, limits.deterministic});
  }
  [[nodiscard]] std::vector<std::string> notes() const override { return library_->notes(); }
  [[nodiscard]] std::int64_t reserved_bytes() const override { return library_->reserved_bytes(); }

 private:
  std::vector<Candidate> candidates(const LibraryCall& call) {
    std::vector<Convolution> shapes{call.shape};
    if (call.infers) std::ranges::copy(with_packed_pixels(call.shape), std::back_inserter(shapes));
    std::vector<Candidate> all;
    for (const Convolution& asked : shapes) {
      for (const auto& plan : plans(asked, call)) all.push_back(candidate_of(call, asked, plan));
    }
    return all;
  }

  const Plans& plans(const Convolution& asked, const LibraryCall& call) {
    const auto key = std::pair(asked, call.search);
    if (const auto known = plans_.find(key); known != plans_.end()) return known->second;
    Plans found;
    if (call.search != Search::last_resort) {
      found = library_->propose(asked, call.limits);
    } else if (!asked.epilogue.any() && !asked.has_pitch()) {
      found = library_->propose_fallbacks(asked, call.limits);
    }
    std::erase_if(
        found, [&](const auto& plan) { return plan->facts().workspace_bytes > call.limits.workspace_bytes; });
    return plans_[key] = std::move(found);
  }

  std::shared_ptr<ConvolutionLibrary> library_;
  std::map<std::pair<Convolution, Search>, Plans> plans_;
};

}  // namespace

std::shared_ptr<Provider> library_provider(std::shared_ptr<ConvolutionLibrary> library) {
  return std::make_shared<LibraryProvider>(std::move(library));
}

compile::KernelType library_stand_in() {
  compile::KernelType type =
      library_type([](const LibraryCall& /*call*/) { return std::vector<Candidate>{}; });
  // It stands in for our own convolution in int8 too.
  type.suits = [](const Convolution& /*shape*/) { return true; };
  type.match = [as_a_library = type.match](Match& region) {
    region.takes_quantized_tensors();
    as_a_library(region);
  };
  return type;
}

}  // namespace cnnbench::providers
