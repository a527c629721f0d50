#include "engine/runtime/graph_engine.h"

#include <algorithm>
#include <numeric>

#include "engine/providers/library/library_provider.h"
#include "engine/runtime/kernel_timer.h"
#include "engine/runtime/summary.h"
#include "hardware/cuda/device.h"
#include "hardware/cuda/timing.h"

namespace cnnbench::runtime {

using compile::Instruction;
using compile::NetworkLayout;

namespace {

constexpr int inference_steps_per_graph = 4;

NetworkLayout layout_for(const EngineConfig& config) {
  return {config.workload->network, config.precision, config.workload->task};
}

std::int64_t output_bytes(const NetworkLayout& layout, const Schedule& schedule) {
  return layout.infers() ? schedule.local_images() * layout.image_bytes(layout.network().outputs.front()) : 0;
}

// The most images that this rank trains in one step.
int largest_batch(const Schedule& schedule) { return schedule.local_batch(0); }

providers::Providers with_passes(providers::Providers others) {
  others.insert(others.begin(), providers::pass_provider());
  return others;
}

}  // namespace

std::int64_t GraphEngine::working_bytes(const EngineConfig& config) {
  const NetworkLayout layout = layout_for(config);
  std::vector<compile::KernelType> types = providers::pass_provider()->kernel_types();
  types.push_back(providers::library_stand_in());
  return bookkeeping_bytes(config) + Model::bytes(layout) + output_bytes(layout, config.schedule) +
         untimed_program(layout, largest_batch(config.schedule), compile::memory_strategies().back(), types)
             .arena_bytes;
}

GraphEngine::GraphEngine(const EngineConfig& config, providers::Providers providers,
                         const GraphOptions& options)
    : DeviceEngine(config),
      providers_(with_passes(std::move(providers))),
      kernel_types_(kernel_types_of(providers_)),
      model_(layout_for(config), config, ledger(), stream().get()),
      compiled_(compile(options)),
      outputs_(ledger(), output_bytes(layout_for(config), config.schedule)),
      executable_(program(), model_, {config.exchange, outputs_.data()}, ledger()) {
  for (const Instruction& instruction : program().instructions) {
    for (const int awaited : instruction.waits) finished_.try_emplace(awaited);
  }
  // The gap between two graphs is a few microseconds, which shows in inference's short steps.
  capture_graphs(config.workload->task == Task::infer ? inference_steps_per_graph : 1);
}

// Steps may still be running on the memory and plans that go with this class.
GraphEngine::~GraphEngine() { cudaStreamSynchronize(stream().get()); }

compile::CompiledStep GraphEngine::compile(const GraphOptions& options) {
  const Schedule& schedule = config().schedule;
  const NetworkLayout layout = layout_for(config());
  compile::StepRequest request{.images = largest_batch(schedule),
                               .last_images = schedule.local_batch(schedule.steps_per_epoch() - 1),
                               .deterministic = config().deterministic,
                               .searches = config().search,
                               .available_bytes = ledger().available() - output_bytes(layout, schedule),
                               .bucket_values = config().exchange != nullptr ? options.bucket_values : 0,
                               .types = kernel_types_};
  for (const auto& provider : providers_) request.available_bytes -= provider->reserved_bytes();
  request.expect = [&](const std::vector<compile::Convolution>& convolutions, const compile::Limits& limits) {
    for (const auto& provider : providers_) provider->expect(convolutions, limits);
  };
  KernelTimer timer(ledger(), stream(), step_at(0), config().search);
  request.timer = options.timer ? options.timer : std::ref(timer);
  return compile_step(layout, request);
}

EngineReport GraphEngine::report() {
  std::vector<std::string> notes;
  for (const auto& provider : providers_) std::ranges::copy(provider->notes(), std::back_inserter(notes));
  std::ranges::copy(compiled_.notes, std::back_inserter(notes));
  return {.path = describe_interfaces(program()),
          .notes = notes,
          .peak_bytes = ledger().peak(),
          .skipped_updates = model_.loss_scale().skipped_updates,
          .occupancy =
              least_occupancy(program(), multiprocessors_of(config().device),
                              gpu::device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor, config().device)),
          .int8_multiply_adds = int8_multiply_adds(*program().graph),
          .held_bytes = ledger().held()};
}

// Each launch is timed in its turn, so that it finds the values that it does in a step.
std::vector<KernelProfile> GraphEngine::profile() {
  const kernels::Step step = step_at(0);
  kernels::seek_image(step.cursor, 0, stream().get());
  const std::vector<Instruction>& instructions = program().instructions;
  const auto launches = [&](const Instruction& instruction) {
    return step.batch > 0 &&
           (instruction.kernel >= 0 ? program().kernels[instruction.kernel].kernel.needs().launches
                                    : instruction.part == Instruction::Part::update);
  };
  std::vector<double> seconds;
  for (const Instruction& instruction : instructions) {
    const auto launch = [&] { executable_.launch(instruction, step, stream().get()); };
    seconds.push_back(launches(instruction) ? gpu::seconds_of_each(stream().get(), launch) : 0);
  }
  const std::vector<double> overlapped =
      overlapped_seconds(instructions, seconds, seconds_saved_by_branches(step));
  std::vector<KernelProfile> entries;
  for (std::size_t i = 0; i < instructions.size(); ++i) {
    if (!launches(instructions[i])) continue;
    entries.push_back(describe_launch(program(), instructions[i]));
    entries.back().seconds = seconds[i];
    entries.back().overlapped_seconds = overlapped[i];
  }
  return entries;
}

// This is measured, since a wait for another stream takes time, and kernels that share the card slow each
// other.
double GraphEngine::seconds_saved_by_branches(const kernels::Step& step) {
  // Training's kernels each fill the card, so two at once save little.
  if (config().workload->task != Task::infer || finished_.empty()) return 0;
  const double in_turn = gpu::seconds_of_each(stream().get(), [&] {
    for (const Instruction& instruction : program().instructions)
      executable_.launch(instruction, step, stream().get());
  });
  return in_turn - gpu::seconds_of_each(stream().get(), [&] { enqueue_instructions(step, nullptr); });
}

void GraphEngine::load_state(const ModelState& state) {
  const kernels::Step step = step_at(0);
  executable_.prepare(model_.load(state), step, step_at(config().schedule.steps_per_epoch() - 1),
                      stream().get());
  if (config().workload->task != Task::infer) return;
  outputs_.fill_bytes(0xFF, stream().get());
  // No kernel writes a loss, so each step logs the sum of these.
  if (step.batch > 0)
    CNNBENCH_CUDA(cudaMemsetAsync(step.image_losses, 0, step.batch * sizeof(float), stream().get()));
}

std::vector<std::span<const std::byte>> GraphEngine::first_batch_outputs() const {
  if (outputs_.size() == 0) return {};
  const compile::StepGraph& graph = *program().graph;
  const int batch = step_at(0).batch;
  std::vector<std::span<const std::byte>> ranges;
  ranges.emplace_back(outputs_.data(), batch * graph.layout.image_bytes(network().outputs.front()));
  for (const compile::TensorId output : graph.other_outputs) {
    const compile::TensorType& type = graph.type(output);
    ranges.emplace_back(executable_.address(graph[output].buffer) +
                            type.offset * kernels::layers::element_bytes(type.element),
                        type.bytes(batch));
  }
  return ranges;
}

void GraphEngine::read_outputs(std::int64_t first_image, std::span<float> outputs) {
  const NetworkLayout& layout = program().graph->layout;
  const ValueId first = network().outputs.front();
  const Shape& shape = network()[first].shape;
  const std::int64_t count = std::ssize(outputs) / shape.values();
  if (first_image < 0 || (first_image + count) * layout.image_bytes(first) > outputs_.size()) {
    throw std::out_of_range("a read beyond the outputs");
  }
  std::vector<int> places(std::max(shape.channels, config().schedule.batch));
  std::iota(places.begin(), places.end(), 0);
  // A reader takes a batch at most.
  for (std::int64_t done = 0; done < count; done += config().schedule.batch) {
    const TensorReader read = reader_of(outputs_.data() + (first_image + done) * layout.image_bytes(first),
                                        {compile::TensorType::dense(layout.element(), shape)});
    const std::int64_t images = std::min<std::int64_t>(config().schedule.batch, count - done);
    std::ranges::copy(read(std::span(places).first(images), std::span(places).first(shape.channels)),
                      &outputs[done * shape.values()]);
  }
}

void GraphEngine::enqueue_step(const kernels::Step& step, Probe* probe) {
  // A rank with no images adds zeros to the others' gradients, and takes the same update.
  if (step.batch == 0) model_.clear_gradients();
  enqueue_instructions(step, probe);
  kernels::close_step(step, stream().get());
}

// An instruction that is left out keeps its waits, since later ones count on them.
void GraphEngine::enqueue_instructions(const kernels::Step& step, Probe* probe) {
  for (int index = 0; index < std::ssize(program().instructions); ++index) {
    const Instruction& instruction = program().instructions[index];
    enqueue_waits(instruction);
    executable_.launch(instruction, step, stream_of(instruction));
    if (probe != nullptr && step.batch > 0) show(instruction, step, *probe);
    if (const auto event = finished_.find(index); event != finished_.end())
      event->second.record(stream_of(instruction));
  }
}

void GraphEngine::enqueue_waits(const Instruction& instruction) const {
  cudaStream_t waiting = stream_of(instruction);
  for (const int awaited : instruction.waits) {
    const bool for_other_ranks = program().instructions[awaited].stream == compile::Stream::exchange;
    if (for_other_ranks) config().exchange->start_waiting(waiting);
    finished_.at(awaited).block(waiting);
    if (for_other_ranks) config().exchange->stop_waiting(waiting);
  }
}

cudaStream_t GraphEngine::stream_of(const Instruction& instruction) const {
  if (instruction.stream == compile::Stream::main) return stream().get();
  if (instruction.stream == compile::Stream::packing) return packing_stream_.get();
  return (instruction.stream == compile::Stream::side ? side_stream_ : exchange_stream_).get();
}

void GraphEngine::show(const Instruction& instruction, const kernels::Step& step, Probe& probe) const {
  if (!instruction.shows.empty()) CNNBENCH_CUDA(cudaStreamSynchronize(stream_of(instruction)));
  for (const auto& [shown, label] : instruction.shows) {
    const compile::Tensor& tensor = (*program().graph)[shown];
    const bool is_scaled =
        label.signal == Signal::gradient || label.signal == Signal::dweight || label.signal == Signal::dbias;
    float scale = is_scaled ? 1 / model_.loss_scale().scale : 1;
    if (tensor.type.is_quantized()) scale = tensor.type.scale;
    const std::byte* data = executable_.address(tensor.buffer);
    if (program().graph->is_in_outputs(shown)) {
      kernels::StepCursor cursor{};
      gpu::download(std::span(&cursor, 1), step.cursor, stream().get());
      data += cursor.first_image * tensor.type.bytes(1);
    }
    probe.show(label.value, label.signal, reader_of(data, tensor, scale));
  }
}

// Strides cannot describe a tensor in cells, so each pixel of a cell is read as a tensor of its own.
TensorReader GraphEngine::reader_of(const void* data, const compile::Tensor& tensor, float scale) const {
  const compile::TensorType& type = tensor.type;
  const kernels::Element element = type.element;
  const int bytes = kernels::layers::element_bytes(element);
  if (!tensor.cells) {
    return reader(
        {static_cast<const std::byte*>(data) + type.offset * bytes, element, type.shape.height,
         type.shape.width, type.image_stride, type.channel_stride, type.row_stride, type.pixel_stride},
        scale);
  }
  const compile::Layout layout = *tensor.cells;
  const int side = 1 << layout.cell_bits;
  const auto view_from = [=](int y, int x) {
    return kernels::TensorView{.data = static_cast<const std::byte*>(data) + layout.offset(y, x) * bytes,
                               .element = element,
                               .height = (layout.height - y + side - 1) / side,
                               .width = (layout.width - x + side - 1) / side,
                               .image_stride = layout.image_values(),
                               .channel_stride = 1,
                               .row_stride = std::int64_t{layout.cell_columns} * layout.cell_channels,
                               .column_stride = layout.cell_channels};
  };
  return [=, this](std::span<const int> images, std::span<const int> channels) {
    const auto planes = static_cast<std::int64_t>(images.size() * channels.size());
    std::vector<float> values(planes * layout.height * layout.width);
    for (int pixel = 0; pixel < side * side; ++pixel) {
      const kernels::TensorView view = view_from(pixel / side, pixel % side);
      const std::vector<float> part = reader(view, scale)(images, channels);
      for (std::int64_t row = 0; row < planes * view.height; ++row) {
        const std::int64_t y = row / view.height * layout.height + row % view.height * side + pixel / side;
        for (int x = 0; x < view.width; ++x) {
          values[y * layout.width + x * side + pixel % side] = part[row * view.width + x];
        }
      }
    }
    return values;
  };
}

}  // namespace cnnbench::runtime
