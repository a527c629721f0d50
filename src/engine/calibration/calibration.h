// Makes a floating-point workload ready for int8, with scales from its own data set.
#pragma once

#include "engine/engine.h"

namespace cnnbench {

// Its weights are `start`: a built-in network's seed no longer gives them.
struct CalibratedWorkload {
  Workload workload;
  ModelState start;
};

// Whether it is for int8, and its network does not bring its own scales.
bool needs_calibration(const EngineConfig& config);

// Runs the data set's first 32 images through an engine of this factory, in fp32 and with no search, and
// quantises `config.workload` by the ranges that its tensors take.
CalibratedWorkload calibrate(const EngineFactory& factory, const EngineConfig& config,
                             const ModelState& start);

}  // namespace cnnbench
