#pragma once

#include <cmath>

#include "units/visible/visible_units.h"

namespace dbn {

// Real values: v ~ N(x, s^2), with a learned deviation s for each unit. Their energy is
// (v - a)^2 / 2s^2 - (v / s^2) W h, as in Cho, Ilin and Raiko (2011).
struct GaussianUnits : VisibleUnits {
  using VisibleUnits::VisibleUnits;

  void mean(float*, Conditions) const override {}

  void sample(float* x, Conditions given, RowNoise& noise) const override {
    const float* normal = noise.normals();
    for (int i = begin; i < end; ++i) x[i] += given.deviation[i] * normal[i];
  }

  double negative_log_likelihood(const float* x, const float* v, Conditions given) const override {
    return half_squared_distance(v, x, given) + log_normaliser(given);
  }

  // Completing the square in v leaves (x^2 - a^2) / 2s^2.
  double log_partition(const float* x, Conditions given) const override {
    double sum = log_normaliser(given);
    for (int i = begin; i < end; ++i) {
      sum += (double{x[i]} * x[i] - double{given.bias[i]} * given.bias[i]) /
             (2 * given.deviation[i] * given.deviation[i]);
    }
    return sum;
  }

  double energy(const float* v, Conditions given) const override {
    return half_squared_distance(v, given.bias, given);
  }

  bool discrete() const override { return false; }

 private:
  double half_squared_distance(const float* v, const float* centre, Conditions given) const {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = begin; i < end; ++i) {
      const double distance = (v[i] - centre[i]) / given.deviation[i];
      sum += distance * distance / 2;
    }
    return sum;
  }

  double log_normaliser(Conditions given) const {
    constexpr float kRootTwoPi = 2.50662827f;
    double sum = 0;
    for (int i = begin; i < end; ++i) sum += std::log(kRootTwoPi * given.deviation[i]);
    return sum;
  }
};

}  // namespace dbn
