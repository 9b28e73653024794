#pragma once

#include "units/visible/visible_units.h"

namespace dbn {

// p(v = 1 | x) = sigmoid(x)
struct BinaryUnits : VisibleUnits {
  using VisibleUnits::VisibleUnits;

  // Each unit is off or on, which makes its log partition log(1 + exp(x)).
  void mean(Tile x, Conditions, double* log_partitions) const override {
    for (int row = 0; log_partitions && row < x.rows; ++row) {
      log_partitions[row] += kernels().softplus_sum(row_of(x, row), x.columns);
    }
    kernels().sigmoid(x, nullptr, x);
  }

  void sample(Tile means, Conditions, Noise noise) const override {
    const Tile uniforms = random_numbers(kernels().uniforms, noise, means.rows, means.columns);
    for (int row = 0; row < means.rows; ++row) {
      float *p = row_of(means, row), *uniform = row_of(uniforms, row);
      for (int i = 0; i < means.columns; ++i) p[i] = uniform[i] < p[i];
    }
  }

  bool discrete() const override { return true; }
};

}  // namespace dbn
