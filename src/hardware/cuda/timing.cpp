#include "hardware/cuda/timing.h"

#include <algorithm>
#include <array>

#include "hardware/cuda/graph.h"

namespace cnnbench::gpu {

double seconds_of_each(cudaStream_t stream, const std::function<void()>& enqueue, double to_beat) {
  constexpr double call_seconds = 50e-6;
  constexpr double measured_seconds = 600e-6;
  enqueue();  // loads its kernels
  const double rough = seconds_of(stream, enqueue);
  if (rough > 1.1 * to_beat + call_seconds) return rough;

  // A graph leaves out the host's time for the call, and proves that the work can be captured.
  const int repeats = static_cast<int>(std::clamp(measured_seconds / rough, 1.0, 12.0));
  const Graph graph(stream, [&] {
    for (int i = 0; i < repeats; ++i) enqueue();
  });
  // Both replays are queued before either is waited for, so the second starts on a busy card.
  const std::array events{Event(Event::Timing::on), Event(Event::Timing::on), Event(Event::Timing::on)};
  for (const Event& event : events) {
    event.record(stream);
    if (&event != &events.back()) graph.launch(stream);
  }
  return std::min(events[1].seconds_since(events[0]), events[2].seconds_since(events[1])) / repeats;
}

}  // namespace cnnbench::gpu
