// The list of operators. Code that must handle each one visits this variant, so the compiler finds the gaps.
#pragma once

#include <variant>

#include "network/graph/ops/activation.h"
#include "network/graph/ops/add.h"
#include "network/graph/ops/attention.h"
#include "network/graph/ops/batch_norm.h"
#include "network/graph/ops/bias.h"
#include "network/graph/ops/binary.h"
#include "network/graph/ops/channel_pool.h"
#include "network/graph/ops/concat.h"
#include "network/graph/ops/constant.h"
#include "network/graph/ops/convolution.h"
#include "network/graph/ops/global_average_pool.h"
#include "network/graph/ops/group_norm.h"
#include "network/graph/ops/input.h"
#include "network/graph/ops/layer_norm.h"
#include "network/graph/ops/matmul.h"
#include "network/graph/ops/max_pool.h"
#include "network/graph/ops/multiply.h"
#include "network/graph/ops/quantize.h"
#include "network/graph/ops/resample.h"
#include "network/graph/ops/scale.h"
#include "network/graph/ops/softmax.h"
#include "network/graph/ops/transposed_convolution.h"
#include "network/graph/ops/view.h"

namespace cnnbench {

using Operator =
    std::variant<ops::Input, ops::Convolution, ops::TransposedConvolution, ops::Bias, ops::Scale,
                 ops::BatchNorm, ops::LayerNorm, ops::Activation, ops::Add, ops::Multiply, ops::Binary,
                 ops::Concat, ops::MaxPool, ops::GlobalAveragePool, ops::View, ops::Resample, ops::Softmax,
                 ops::Constant, ops::MatMul, ops::Attention, ops::GroupNorm, ops::ChannelPool, ops::Quantize>;

// Whether it has a backward pass. Only the operators that may lack one have a `trains`.
inline bool trains(const Operator& op) {
  return std::visit(
      [](const auto& any) {
        if constexpr (requires { any.trains(); }) return any.trains();
        return true;
      },
      op);
}

}  // namespace cnnbench
