#pragma once

#include "engine/calibration/calibration.h"

namespace cnnbench {

// The inference of this workload's network, as the cpu engine calibrates it on a few images. Its workload has
// the weights, as a file's does.
CalibratedWorkload calibrated_on_the_cpu(const Workload& workload, std::uint64_t seed = 0);

}  // namespace cnnbench
