// The emulator runs streams one after the other, so races between them are looked for here. This works from
// bytes and from the waits as they stand, and shares no code with what placed either.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "compile/compile.h"
#include "tests/compile/programs.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"

namespace cnnbench::compile {
namespace {

struct Touch {
  int instruction;
  Space space;
  std::int64_t begin;
  std::int64_t end;
  bool writes;
};

// For each instruction and each stream, the last instruction there that is sure to have finished before it.
std::vector<std::map<Stream, int>> finished_before(const Program& program) {
  std::vector<std::map<Stream, int>> known(program.instructions.size());
  std::map<Stream, int> newest;
  for (int i = 0; i < std::ssize(known); ++i) {
    const Instruction& instruction = program.instructions[i];
    std::vector<int> predecessors = instruction.waits;
    if (newest.contains(instruction.stream)) predecessors.push_back(newest[instruction.stream]);
    for (int stream = 0; stream < stream_count; ++stream) known[i][static_cast<Stream>(stream)] = -1;
    for (const int earlier : predecessors) {
      for (auto& [stream, last] : known[i]) {
        last = std::max(
            {last, known[earlier][stream], program.instructions[earlier].stream == stream ? earlier : -1});
      }
    }
    newest[instruction.stream] = i;
  }
  return known;
}

// The pairs of instructions that touch the same bytes, one of them writing, in no certain order.
int races(const Program& program) {
  std::vector<Touch> touches;
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    for (const Use& use : program.instructions[i].uses) {
      const Buffer& buffer = program.buffers[use.buffer];
      if (buffer.bytes > 0)
        touches.push_back({i, buffer.space, buffer.offset, buffer.offset + buffer.bytes, use.writes()});
    }
  }
  std::vector<std::map<Stream, int>> known = finished_before(program);
  int count = 0;
  for (auto earlier = touches.begin(); earlier != touches.end(); ++earlier) {
    const Stream stream = program.instructions[earlier->instruction].stream;
    for (auto later = earlier + 1; later != touches.end(); ++later) {
      const bool conflict = earlier->space == later->space && earlier->begin < later->end &&
                            later->begin < earlier->end && (earlier->writes || later->writes);
      if (conflict && later->instruction != earlier->instruction &&
          known[later->instruction][stream] < earlier->instruction)
        ++count;
    }
  }
  return count;
}

Program program_of(const Workload& workload, unsigned variant) {
  NetworkLayout layout(workload.network, variant % 2 == 0 ? Precision::fp16 : Precision::fp32);
  for (const ValueId node : layout.convolutions()) {
    for (const SpaceToDepth option : layout.space_to_depth_options(node))
      layout.set_space_to_depth(node, option);
  }
  const std::int64_t bucket_values = variant % 3 == 0 ? 0 : workload.network.parameter_values() / 4;
  // Three variants in seven are the fused engine's.
  return (variant % 7 > 3 ? paper_fused() : paper_cudnn())
      .program(layout, 2, {variant % 4 < 2, variant % 5 != 4, 512},
               variant % 7 == 4 ? eager_timer(variant) : fickle_timer(variant), bucket_values);
}

TEST(Hazards, AreAllOrderedInEveryWorkload) {
  for (const Workload& workload : all_workloads()) {
    for (const unsigned variant : {2, 32})
      EXPECT_EQ(races(program_of(workload, variant)), 0) << workload.name;
  }
}

TEST(Hazards, AreAllOrderedInRandomNetworks) {
  for (unsigned seed = 0; seed < 200; ++seed)
    EXPECT_EQ(races(program_of(random_network(seed, Operators::all), seed)), 0) << seed;
}

// Holding the memory down adds waits at all sorts of places, such as just after a pass that works in place.
TEST(Hazards, AreAllOrderedWhereTheStreamsOverlapLess) {
  int waits = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Workload workload = random_network(seed, Operators::all);
    StepRequest request{
        .images = 4, .searches = true, .available_bytes = 1 << 30, .types = paper_fused().types};
    request.timer = fickle_timer(seed);
    const Program program = compile_step({workload.network, Precision::fp16}, request).program;
    EXPECT_EQ(races(program), 0) << seed;
    waits += static_cast<int>(
        std::ranges::count_if(program.instructions, [](const Instruction& any) { return any.frees >= 0; }));
  }
  EXPECT_GT(waits, 50);
}

TEST(Hazards, AreAllOrderedBetweenTheBranchesOfInference) {
  int on_the_side = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Workload workload = for_inference(random_network(seed, Operators::all));
    const Timer brief =
        random_timer(seed, [](const Kernel& /*kernel*/, double draw) { return 3e-6 + 10e-6 * draw; });
    const Program program = paper_cudnn().program({workload.network, Precision::fp16, Task::infer}, 2,
                                                  {.workspace_bytes = 512}, brief);
    EXPECT_EQ(races(program), 0) << seed;
    const int last = finished_before(program).back().at(Stream::side);
    for (int i = 0; i < std::ssize(program.instructions); ++i) {
      if (program.instructions[i].stream != Stream::side) continue;
      ++on_the_side;
      EXPECT_LE(i, last) << seed;
    }
  }
  EXPECT_GT(on_the_side, 50);
}

TEST(Hazards, TheLastInstructionFollowsAllOthers) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    const Program program = program_of(random_network(seed, Operators::all), seed);
    std::map<Stream, int> known = finished_before(program).back();
    for (int i = 0; i + 1 < std::ssize(program.instructions); ++i)
      EXPECT_GE(known[program.instructions[i].stream], i);
  }
}

// Some of the main stream's waits for the side only bound how far that falls behind. All others order data.
TEST(Hazards, AMissingWaitIsARace) {
  for (const Workload* workload : small_workloads()) {
    const Program whole = program_of(*workload, 2);
    int removed = 0;
    Program never_joined = whole;
    for (std::size_t i = 0; i < whole.instructions.size(); ++i) {
      for (const int awaited : whole.instructions[i].waits) {
        if (whole.instructions[i].stream == Stream::main &&
            whole.instructions[awaited].stream == Stream::side) {
          std::erase(never_joined.instructions[i].waits, awaited);
          continue;
        }
        Program lacking = whole;
        std::erase(lacking.instructions[i].waits, awaited);
        EXPECT_GT(races(lacking), 0) << workload->name << ", " << i;
        ++removed;
      }
    }
    EXPECT_GT(removed, 5);
    EXPECT_GT(races(never_joined), 0) << workload->name;
  }
}

TEST(Hazards, NothingIsReadBeforeItIsWritten) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Program program = program_of(random_network(seed, Operators::all), seed);
    std::vector<bool> written(program.buffers.size());
    for (const Instruction& instruction : program.instructions) {
      for (const Use& use : instruction.uses) {
        const bool reads = use.access == Access::read || use.access == Access::read_and_write;
        if (!reads || program.buffers[use.buffer].space != Space::arena ||
            program.buffers[use.buffer].is_uploaded())
          continue;
        EXPECT_TRUE(written[use.buffer])
            << seed << ", " << program.kernels[instruction.kernel].kernel.signature();
      }
      for (const Use& use : instruction.uses) written[use.buffer] = true;
    }
  }
}

}  // namespace
}  // namespace cnnbench::compile
