#pragma once

#include "kernels/element.h"
#include "network/workload/precision.h"

namespace cnnbench::gpu {

// What a precision's tensors are stored as, unless they are quantised.
constexpr kernels::Element element_of(Precision precision) {
  if (floating_part(precision) == Precision::fp16) return kernels::Element::f16;
  return precision == Precision::bf16 ? kernels::Element::bf16 : kernels::Element::f32;
}

}  // namespace cnnbench::gpu
