// Networks at a size that tests can afford. Between them they have every operator.
#pragma once

#include <vector>

#include "network/workload/workload.h"

namespace cnnbench {

// Each has every kind of block that its large namesake has.
const Workload& small_resnet();
const Workload& small_mobilenet();  // and EfficientNet
const Workload& small_convnext();
const Workload& small_unet();

// Mixtures that the workloads lack: a bias before a norm, a pooled residual, an average without a norm.
const Workload& odd_network();

// All of the above.
std::vector<const Workload*> small_workloads();

// Other inputs would take these functions out of their domain, or out of fp16's range.
inline bool needs_small_positive_input(ops::Function function) {
  return function == ops::Function::power || function == ops::Function::exp || function == ops::Function::log;
}

// With each operator and function that only ONNX files bring.
const Workload& small_imported_network();

// With each operator that has no backward pass. Its task is inference.
const Workload& small_transformer();

// One attention, read in place from one layer, for each kernel and each way that its tiles can end.
std::vector<Workload> attention_networks();

}  // namespace cnnbench
