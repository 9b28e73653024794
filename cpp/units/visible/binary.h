#pragma once

#include "units/visible/visible_units.h"

namespace dbn {

// p(v = 1 | x) = sigmoid(x)
struct BinaryUnits : VisibleUnits {
  using VisibleUnits::VisibleUnits;

  void mean(float* x, Conditions) const override {
    const Tile units{x + begin, 0, 1, end - begin};
    kernels().sigmoid(units, nullptr, units);
  }

  void sample(float* x, Conditions, RowNoise& noise) const override {
    const float* uniform = noise.uniforms();
    for (int i = begin; i < end; ++i) x[i] = uniform[i] < x[i];
  }

  // -v log p - (1 - v) log(1 - p), written in x so that it survives saturation.
  double negative_log_likelihood(const float* x, const float* v, Conditions) const override {
    return kernels().softplus_sum(x + begin, end - begin) - dot(v + begin, x + begin, end - begin);
  }

  double log_partition(const float* x, Conditions) const override {
    return kernels().softplus_sum(x + begin, end - begin);
  }

  bool discrete() const override { return true; }
};

}  // namespace dbn
