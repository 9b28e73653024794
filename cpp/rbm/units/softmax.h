#pragma once

#include "rbm/units/units.h"

namespace dbn {

// One category: exactly one unit of the group is on, unit k with a probability proportional to
// exp(x_k).
struct SoftmaxUnits : Units {
  using Units::Units;

  void mean(float* x, Conditions) const override { kernels().softmax(x + begin, end - begin); }

  void sample(float* x, Conditions, RowNoise& noise) const override {
    float left = noise.uniforms()[begin];
    int chosen = begin;
    for (int k = begin; k < end && left >= 0; ++k) {
      if (x[k] > 0) chosen = k;
      left -= x[k];
    }
    std::fill(x + begin, x + end, 0.0f);
    x[chosen] = 1;
  }

  double surprise(const float* x, const float* v, Conditions) const override {
    std::vector<float> scratch(x + begin, x + end);
    const double log_total = kernels().softmax(scratch.data(), end - begin);
    double sum = 0;
    for (int k = begin; k < end; ++k) sum += v[k] * (log_total - x[k]);
    return sum;
  }

  bool discrete() const override { return true; }
};

}  // namespace dbn
