// Probabilistic max-pooling (Lee et al., 2009). A pool is one filter's units at neighbouring sites,
// which are consecutive rows. At most one of them is on, and the pooling unit is on if any is. For
// inputs x_k, that makes
//
//     p(h_k = 1 | v) = exp(x_k) / (1 + sum exp(x)) = softmax(x)_k sigmoid(log sum exp(x)).
//
// So a pool is one binary unit whose input is log sum exp(x). If it is on, a softmax says which
// member is.
#pragma once

#include "units/hidden/binary.h"

namespace dbn {

struct PooledHiddenUnits : BinaryHiddenUnits {
  explicit PooledHiddenUnits(int size) : size(size) {}

  // `x` is no larger than a Preactivation, and is overwritten.
  void mean(Tile x, const float* bias, Tile means) const override {
    alignas(64) float scratch[Preactivation::kMostRows / 2 * kPanel];
    const Tile pools{scratch, kPanel, x.rows / size, x.columns};
    kernels().log_sum_exp_groups(x, size, pools);
    BinaryHiddenUnits::mean(pools, bias, pools);
    kernels().scale_groups(x, size, pools, means);
  }

  void sample(const Preactivation& x, const float* bias, Tile means, Noise noise,
              States& states) const override {
    mean(x.values, bias, means);
    kernels().draw_one_of(means, size, noise, x.rows.begin / size, x.panel, states.bits_of(x));
  }

  double log_partition(Tile x, const float* bias) const override {
    const Tile pool = rows_of(x, {0, 1});
    kernels().log_sum_exp_groups(x, size, pool);
    return BinaryHiddenUnits::log_partition(pool, bias);
  }

  const int size;  // the number of units in a pool, at least 2
};

}  // namespace dbn
