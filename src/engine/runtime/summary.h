// What a program tells of itself.
#pragma once

#include "compile/schedule/program.h"
#include "engine/engine.h"

namespace cnnbench::runtime {

// Such as "cuBLAS 90, own kernels 71": how many of a step's convolutions each interface runs.
std::string describe_interfaces(const compile::Program& program);

// Of each of our own convolutions, over the shapes in which it is launched.
std::vector<KernelOccupancy> least_occupancy(const compile::Program& program,
                                             const kernels::Multiprocessors& card, int most_threads);

// All but its time.
KernelProfile describe_launch(const compile::Program& program, const compile::Instruction& instruction);

// Given each instruction's time, how much of that it spends beside those before it, on another stream. The
// parts add up to no more than `saved`, the time that running side by side was seen to save.
std::vector<double> overlapped_seconds(std::span<const compile::Instruction> instructions,
                                       std::span<const double> seconds, double saved);

// As EngineReport has them.
std::int64_t int8_multiply_adds(const compile::StepGraph& graph);

}  // namespace cnnbench::runtime
