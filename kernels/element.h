#pragma once

namespace cnnbench::kernels {

// What a tensor's values are stored as.
enum class Element { f32, f16, bf16, u8, s8 };

}  // namespace cnnbench::kernels
