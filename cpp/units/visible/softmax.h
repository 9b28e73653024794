#pragma once

#include <numeric>

#include "units/visible/visible_units.h"

namespace dbn {

// One category: exactly one unit of the group is on, unit k with a probability proportional to
// exp(x_k).
struct SoftmaxUnits : VisibleUnits {
  using VisibleUnits::VisibleUnits;

  void mean(float* x, Conditions) const override { kernels().softmax(x + begin, end - begin); }

  void sample(float* x, Conditions, RowNoise& noise) const override {
    // The means add up to less than 1 if some categories are ruled out.
    float left = noise.uniforms()[begin] * std::accumulate(x + begin, x + end, 0.0f);
    int chosen = begin;
    for (int k = begin; k < end && left >= 0; ++k) {
      if (x[k] > 0) chosen = k;
      left -= x[k];
    }
    std::fill(x + begin, x + end, 0.0f);
    x[chosen] = 1;
  }

  double negative_log_likelihood(const float* x, const float* v, Conditions given) const override {
    const double log_total = SoftmaxUnits::log_partition(x, given);
    double sum = 0;
    for (int k = begin; k < end; ++k) sum += v[k] * (log_total - x[k]);
    return sum;
  }

  double log_partition(const float* x, Conditions) const override {
    thread_local std::vector<float> scratch;
    scratch.assign(x + begin, x + end);
    return kernels().softmax(scratch.data(), end - begin);
  }

  bool discrete() const override { return true; }
};

}  // namespace dbn
