#pragma once

namespace cnnbench::kernels {

// The architecture that the kernels running on the current device were compiled for, as 10 * major + minor.
// It is older than the card when the driver compiled them from PTX.
int compiled_architecture();

// Whether a kernel there can start while the one before it ends: see tile/dependent_launch.cuh.
bool can_launch_early();

}  // namespace cnnbench::kernels
