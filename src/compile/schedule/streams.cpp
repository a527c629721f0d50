#include "compile/schedule/streams.h"

#include <algorithm>
#include <array>

namespace cnnbench::compile {
namespace {

constexpr std::size_t most_running_on_the_side = 3;

// An instruction of each stream, or -1.
struct Frontier {
  std::array<int, stream_count> latest{-1, -1, -1, -1};

  int& operator[](Stream stream) { return latest.at(static_cast<std::size_t>(stream)); }
  void include(const Frontier& other) {
    for (int i = 0; i < stream_count; ++i) latest.at(i) = std::max(latest.at(i), other.latest.at(i));
  }
};

// What is known to have finished when each instruction has, given the waits so far.
class Progress {
 public:
  Frontier& of(Stream stream) { return streams_.at(static_cast<std::size_t>(stream)); }
  void wait(Stream stream, int instruction) { of(stream).include(finished_.at(instruction)); }
  void run(Stream stream) {
    of(stream)[stream] = static_cast<int>(finished_.size());
    finished_.push_back(of(stream));
  }

 private:
  std::array<Frontier, stream_count> streams_;
  std::vector<Frontier> finished_;
};

}  // namespace

void order_streams(Program& program) {
  std::vector<Frontier> writers(program.buffers.size());
  std::vector<Frontier> users(program.buffers.size());
  std::vector<int> on_the_side;
  Progress progress;
  for (int index = 0; index < std::ssize(program.instructions); ++index) {
    Instruction& instruction = program.instructions[index];
    const Stream own = instruction.stream;
    const Uses& uses = instruction.uses;
    instruction.waits.clear();
    Frontier needed;
    // In training the two streams keep in step, since what either may still be using takes memory.
    if (!program.graph->layout.infers()) {
      needed[Stream::main] = progress.of(Stream::main)[Stream::main];
      if (own == Stream::main && on_the_side.size() >= most_running_on_the_side)
        needed[Stream::side] = on_the_side[on_the_side.size() - most_running_on_the_side];
    }
    needed[Stream::side] = std::max(needed[Stream::side], instruction.frees);
    if (&instruction == &program.instructions.back() && !on_the_side.empty())
      needed[Stream::side] = on_the_side.back();
    for (const Use& use : uses) needed.include((use.writes() ? users : writers)[use.buffer]);

    for (const Stream other : {Stream::side, Stream::exchange, Stream::packing, Stream::main}) {
      if (needed[other] <= progress.of(own)[other]) continue;
      instruction.waits.push_back(needed[other]);
      progress.wait(own, needed[other]);
    }
    progress.run(own);
    for (const Use& use : uses) {
      users[use.buffer][own] = index;
      if (use.writes()) writers[use.buffer][own] = index;
    }
    if (own == Stream::side) on_the_side.push_back(index);
  }
}

bool overlap_less_at(Program& program, int time) {
  std::vector<Instruction>& all = program.instructions;
  const std::vector<int> running_until = last_overlapping(program);
  int waiting = time;
  while (waiting > 0 && all[waiting].stream != Stream::main) --waiting;
  for (int oldest = 0; oldest < waiting; ++oldest) {
    if (all[oldest].stream != Stream::side || running_until[oldest] < time) continue;
    all[waiting].frees = oldest;
    order_streams(program);
    return true;
  }
  return false;
}

std::vector<int> first_overlapping(const Program& program) {
  std::vector<int> first;
  Progress progress;
  for (const Instruction& instruction : program.instructions) {
    for (const int awaited : instruction.waits) progress.wait(instruction.stream, awaited);
    const int finished = progress.of(instruction.stream)[Stream::main];
    first.push_back(finished < progress.of(Stream::main)[Stream::main] ? finished + 1
                                                                       : static_cast<int>(first.size()));
    progress.run(instruction.stream);
  }
  return first;
}

// Once the main stream has waited for an instruction, all that follows in the list has.
std::vector<int> last_overlapping(const Program& program) {
  std::vector<int> last(program.instructions.size());
  std::vector<int> running;
  Progress progress;
  for (int index = 0; index < std::ssize(last); ++index) {
    const Instruction& instruction = program.instructions[index];
    for (const int awaited : instruction.waits) progress.wait(instruction.stream, awaited);
    std::erase_if(running, [&](int other) {
      return other <= progress.of(Stream::main)[program.instructions[other].stream];
    });
    // A long chain on the side reuses its own memory, though the main stream has not waited for it.
    for (const int other : running) {
      if (other > progress.of(instruction.stream)[program.instructions[other].stream]) last[other] = index;
    }
    last[index] = index;
    running.push_back(index);
    progress.run(instruction.stream);
  }
  return last;
}

}  // namespace cnnbench::compile
