// Probabilistic max-pooling (Lee et al., 2009). In each group of hidden units at most one is on,
// and the group's pooling unit is on if any is. For inputs x_k, that makes
//
//     p(h_k = 1 | v) = exp(x_k) / (1 + sum exp(x)) = softmax(x)_k sigmoid(log sum exp(x)).
//
// So a group is one binary unit whose input is the soft maximum of its members'. If it is on, a
// softmax says which member is.
#pragma once

#include "runtime/matrix.h"

namespace dbn {

// Each unit's probability. A group's members share the bias. The preactivation is overwritten.
inline void pooled_means(Tile preactivation, int group, const float* bias, Tile out) {
  thread_local Matrix scratch;
  scratch.reshape(preactivation.rows / group, preactivation.columns);
  const Tile pooled = scratch.tile();
  kernels().log_sum_exp_groups(preactivation, group, pooled);
  kernels().sigmoid(pooled, bias, pooled);
  kernels().scale_groups(preactivation, group, pooled, out);
}

}  // namespace dbn
