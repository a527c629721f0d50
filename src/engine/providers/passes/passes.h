// Each function is the `match` of one type of kernel in kernels/layers.
#pragma once

#include "engine/providers/steps.h"
#include "kernels/layers/products.h"

namespace cnnbench::providers::passes {

void view(Match& match);
void load_images(Match& match);
void map_weights(Match& match);
void strided_copy(Match& match);

void activate(Match& match);
void norm_gradient(Match& match);
void elementwise(Match& match);

void statistics(Match& match);
void sum_gradient(Match& match);
void layer_norm(Match& match);
void layer_norm_gradient(Match& match);
void softmax(Match& match);
void loss(Match& match);
void group_statistics(Match& match);

void matmul(Match& match);
void attention(Match& match);
std::optional<layers::Attention> take_attention(Match& match);

void max_pool(Match& match);
void max_pool_gradient(Match& match);
void sum_images(Match& match);
void channel_pool(Match& match);
void resample(Match& match);
void resample_with_steps(Match& match);

}  // namespace cnnbench::providers::passes
