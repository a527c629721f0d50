#include "compile/plan/proposals.h"

#include <algorithm>

#include "compile/plan/runs.h"

namespace cnnbench::compile {
namespace {

using Operations = std::vector<int>;
using Options = std::vector<Operations>;

Operations joined(Operations first, const Operations& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Operations operations_of(std::span<const Link> links) {
  Operations operations;
  for (const Link& link : links) operations.push_back(link.operation);
  return operations;
}

// The ends of the run that now stores this tensor. A convolution may instead read the data set, or pad its
// own input.
Options prologues(const Cover& cover, TensorId input) {
  const StepGraph& graph = cover.graph();
  const int producer = graph[input].producer;
  const auto* copy = graph.as<op::StridedCopy>(producer);
  if (graph.as<op::LoadImages>(producer) != nullptr || (copy != nullptr && copy->only_pads))
    return {{producer}};
  if (cover.owner(producer) < 0 || graph[input].constant) return {};
  const Operations& held = cover.operations(cover.owner(producer));
  // Steps that have become another convolution's epilogue cost no pass as it is, unless they are a second
  // store.
  const bool is_an_epilogue = static_cast<bool>(cover.kernel(cover.owner(producer)).type().suits);
  const Run run = run_before(graph, input, [&](int step) {
    return is_an_epilogue ? step == producer && graph.as<op::Step>(step)->does == op::Step::Kind::copy
                          : std::ranges::binary_search(held, step);
  });
  Options options;
  for (std::size_t first = 0; first < run.links.size(); ++first)
    options.push_back(operations_of(std::span(run.links).subspan(first)));
  return options;
}

// Past a tensor that has other readers, a step joins only if its operand is ready by the convolution's turn.
Run longest_epilogue(const StepGraph& graph, int convolution, bool past_other_readers) {
  return run_after(graph, graph.as<op::Convolve>(convolution)->result(), [&](const Link& link) {
    if (graph[link.from].readers.size() == 1) return true;
    if (!past_other_readers || link.step->does > op::Step::Kind::binary) return false;
    return link.other == no_tensor || graph[link.other].producer < convolution;
  });
}

// The beginnings of the run after the convolution, each with and without what then sums or pools its result.
Options epilogues(const Cover& cover, int convolution) {
  const StepGraph& graph = cover.graph();
  Run run = longest_epilogue(graph, convolution, true);
  // Bytes are not widened for a reader that takes them as they are.
  const auto widens = std::ranges::find_if(run.links, [&](const Link& link) {
    const int owner = cover.owner(link.operation);
    return graph.type(link.from).is_quantized() && owner >= 0 &&
           cover.kernel(owner).anchor().as<op::Step>() == nullptr;
  });
  run.links.erase(widens, run.links.end());
  Options options;
  for (;; run.links.pop_back()) {
    for (const int reader : graph[run.result()].readers) {
      const auto* sums = graph.as<op::ChannelSums>(reader);
      if (graph.as<op::Statistics>(reader) != nullptr || graph.as<op::ImageSums>(reader) != nullptr ||
          (sums != nullptr && sums->gradient == run.result())) {
        options.push_back(joined(operations_of(run.links), {reader}));
      }
    }
    options.push_back(operations_of(run.links));
    if (run.links.empty()) return options;
  }
}

std::vector<Proposal> combinations(const Operations& anchors, const Options& before, const Options& shared,
                                   const Options& after) {
  std::vector<Proposal> proposals;
  for (const Operations& epilogue : after) {
    for (const Operations& prologue : before) {
      for (const Operations& run : shared)
        proposals.push_back({joined(joined(anchors, prologue), epilogue), run});
    }
  }
  return proposals;
}

std::optional<int> weight_gradient_of(const StepGraph& graph, const op::Convolve& data_gradient,
                                      ValueId node) {
  for (const int reader : graph[data_gradient.source()].readers) {
    const auto* pass = graph.as<op::Convolve>(reader);
    if (pass != nullptr && pass->shape.pass == Pass::weight_gradient && graph.operations[reader].node == node)
      return reader;
  }
  return std::nullopt;
}

// The convolution that gives a sum in this run its other term, with the steps between them.
Operations shortcut_of(const StepGraph& graph, const Run& run) {
  for (const Link& link : run.links) {
    if (link.other == no_tensor) continue;
    const Run other = run_before(graph, link.other, [&](int step) {
      return graph.as<op::Step>(step)->does == op::Step::Kind::affine;
    });
    if (graph.producer<op::Convolve>(other.source) != nullptr)
      return joined({graph[other.source].producer}, operations_of(other.links));
  }
  return {};
}

void extend_block(const StepGraph& graph, const Operations& so_far, TensorId result, int layers_left,
                  Options& blocks) {
  for (const int reader : graph[result].readers) {
    // A block may end with a pool, or with the product of an image and the gate that it has worked out.
    const auto* step = graph.as<op::Step>(reader);
    const bool gates = step != nullptr && step->operand == result && graph.shape(result).area() == 1 &&
                       graph.shape(step->output).area() > 1;
    if (gates || graph.as<op::MaxPool>(reader) != nullptr) {
      const Run after = run_after(graph, graph.operations[reader].operands.outputs.front(),
                                  [&](const Link& link) { return graph[link.from].readers.size() == 1; });
      blocks.push_back(joined(so_far, {reader}));
      if (!after.links.empty()) blocks.push_back(joined(blocks.back(), operations_of(after.links)));
    }
    const auto* next = graph.as<op::Convolve>(reader);
    if (next == nullptr) continue;
    const Run epilogue = longest_epilogue(graph, reader, false);
    const Operations longer = joined(joined(so_far, {reader}), operations_of(epilogue.links));
    blocks.push_back(longer);
    if (layers_left > 1) extend_block(graph, longer, epilogue.result(), layers_left - 1, blocks);
  }
}

// The regions that pool or resize what this one ends with.
Options resamplers_after(const Cover& cover, int region) {
  Options found;
  const Operation& last = cover.graph().operations[cover.operations(region).back()];
  for (const int reader : cover.readers(last.operands.outputs.front())) {
    const Operation& anchor = cover.kernel(reader).anchor();
    if (anchor.as<op::MaxPool>() != nullptr || anchor.as<op::Resample>() != nullptr)
      found.push_back(cover.operations(reader));
  }
  return found;
}

// Whether a norm's sums work out this region's run anyway, and so can store its result too.
bool is_left_to_sums(const Cover& cover, int region) {
  if (cover.operations(region).empty()) return false;
  const StepGraph& graph = cover.graph();
  const int last = cover.operations(region).back();
  const auto* step = graph.as<op::Step>(last);
  return step != nullptr && std::ranges::any_of(graph[step->output].readers, [&](int reader) {
           return graph.as<op::ChannelSums>(reader) != nullptr && cover.owner(reader) >= 0 &&
                  std::ranges::binary_search(cover.operations(cover.owner(reader)), last);
         });
}

// In training a block is an MLP: two layers, or their data gradients, with or without the layer norm's pass.
Proposals perceptron_proposals(const Cover& cover, int convolution) {
  const StepGraph& graph = cover.graph();
  const op::Convolve& first = *graph.as<op::Convolve>(convolution);
  const Run between = longest_epilogue(graph, convolution, true);
  if (!first.shape.is_gemm() || between.links.empty()) return {};
  const std::vector<int>& readers = graph[between.result()].readers;
  Operations start = operations_of(between.links);
  std::ranges::copy_if(readers, std::back_inserter(start),
                       [&](int reader) { return graph.as<op::ChannelSums>(reader) != nullptr; });
  Proposals proposals;
  for (const int reader : readers) {
    const auto* second = graph.as<op::Convolve>(reader);
    if (second == nullptr || second->shape.pass != first.shape.pass || !second->shape.is_gemm()) continue;
    const Run after = longest_epilogue(graph, reader, true);
    const Operations block = joined(joined(start, {reader}), operations_of(after.links));
    proposals.push_back({{block}});
    if (graph.producer<op::LayerNorm>(first.source()) != nullptr)
      proposals.push_back({{joined(block, {graph[first.source()].producer})}});
    for (const int last : graph[after.result()].readers) {
      if (graph.as<op::LayerNormGradient>(last) != nullptr) proposals.push_back({{joined(block, {last})}});
    }
  }
  return proposals;
}

}  // namespace

Proposals proposals_for(const Cover& cover, int convolution) {
  const StepGraph& graph = cover.graph();
  const op::Convolve& pass = *graph.as<op::Convolve>(convolution);
  const Options none{{}};
  const Options before = prologues(cover, pass.source());
  const Options after = epilogues(cover, convolution);
  Proposals proposals{combinations({}, none, none, after), combinations({}, before, none, after)};
  // The copy of a slice is saved only if all of its readers take the slice where it lies.
  if (const auto* step = graph.producer<op::Step>(pass.source());
      step != nullptr && step->does == op::Step::Kind::copy && graph[pass.source()].readers.size() > 1 &&
      graph.type(step->input).element == graph.type(step->output).element)
    proposals.push_back(combinations({}, none, {{graph[pass.source()].producer}}, after));
  const std::optional<int> partner = pass.shape.pass == Pass::data_gradient
                                         ? weight_gradient_of(graph, pass, graph.operations[convolution].node)
                                         : std::nullopt;
  if (!partner) return proposals;
  const TensorId input = graph.as<op::Convolve>(*partner)->input;
  const Options of_input = prologues(cover, input);
  for (const Options* prologue : {&none, &before}) {
    for (const Options* shared : {&none, &of_input})
      proposals.push_back(combinations({*partner}, *prologue, *shared, after));
  }
  return proposals;
}

Proposals block_proposals_for(const Cover& cover, int convolution) {
  const StepGraph& graph = cover.graph();
  if (!graph.layout.infers()) return perceptron_proposals(cover, convolution);
  const Run epilogue = longest_epilogue(graph, convolution, false);
  const Operations first = operations_of(epilogue.links);
  Options starts{first};
  Options blocks;
  // A block may start with the pool that makes its input, or with the data set, which it may quantise.
  const Run before = run_before(graph, graph.as<op::Convolve>(convolution)->source(), [&](int step) {
    return graph.as<op::Step>(step)->function == ops::Function::quantize;
  });
  if (graph.producer<op::LoadImages>(before.source) != nullptr ||
      (graph.producer<op::ImageSums>(before.source) != nullptr && before.links.empty())) {
    starts.push_back(joined(joined(first, operations_of(before.links)), {graph[before.source].producer}));
    blocks.push_back(starts.back());
  }
  // Or with a layer norm, if a second layer follows.
  if (graph.producer<op::LayerNorm>(before.source) != nullptr && before.links.empty())
    starts.push_back(joined(first, {graph[before.source].producer}));
  if (const Operations shortcut = shortcut_of(graph, epilogue); !shortcut.empty())
    starts.push_back(joined(first, shortcut));
  for (const Operations& start : starts) extend_block(graph, start, epilogue.result(), 2, blocks);
  Proposals proposals;
  // The first layer's kernel may have taken a prologue, which a block has no use for.
  Operations prologue = cover.operations(cover.owner(convolution));
  std::erase_if(prologue, [&](int operation) {
    return operation >= convolution || graph.as<op::Step>(operation) == nullptr;
  });
  for (const Operations& block : blocks) proposals.push_back({{.taken = block, .left = prologue}});
  for (const Operations& resampler : resamplers_after(cover, cover.owner(convolution)))
    proposals.push_back({{resampler}});
  return proposals;
}

void apply(Cover& cover, int region, const Proposal& proposal) {
  const StepGraph& graph = cover.graph();
  // An operand's affine map that its readers have been working out for themselves comes along. In inference
  // it goes to the convolution before it instead, if it is that one's bias.
  Operations copied;
  std::vector<std::pair<int, int>> biases;
  for (const int operation : proposal.taken) {
    const auto* step = graph.as<op::Step>(operation);
    if (step == nullptr || !step->operand.exists()) continue;
    for (const TensorId side : {step->input, step->operand}) {
      const auto* map = graph.producer<op::Step>(side);
      if (map == nullptr || map->does != op::Step::Kind::affine || cover.is_stored(side) ||
          std::ranges::count(proposal.taken, graph[side].producer) > 0) {
        continue;
      }
      if (graph.layout.infers() && graph.producer<op::Convolve>(map->input) != nullptr) {
        biases.emplace_back(cover.owner(graph[map->input].producer), graph[side].producer);
      } else {
        copied.push_back(graph[side].producer);
      }
    }
  }
  cover.split_off(proposal.left);
  const int giver = proposal.taken.empty() ? -1 : cover.owner(std::ranges::min(proposal.taken));
  // A step of the prologue that others work out for themselves, as a gate's pool does, stays with them too.
  Operations moved;
  for (const int operation : proposal.taken) {
    const bool is_in_prologue =
        graph.as<op::Step>(operation) != nullptr && operation < cover.operations(region).front();
    (is_in_prologue && cover.is_shared(operation) ? copied : moved).push_back(operation);
  }
  cover.take(region, moved);
  if (giver >= 0 && giver != region && is_left_to_sums(cover, giver)) cover.drop(giver);
  cover.copy(region, copied);
  for (const auto& [its_convolution, bias] : biases) cover.take(its_convolution, std::array{bias});
  if (proposal.shared.empty()) return;
  cover.copy(region, proposal.shared);
  for (const int reader :
       std::vector(cover.readers(graph.operations[proposal.shared.back()].operands.outputs.front()))) {
    if (!cover.operations(reader).empty()) cover.copy(reader, proposal.shared);
  }
}

}  // namespace cnnbench::compile
