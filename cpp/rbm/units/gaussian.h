#pragma once

#include <cmath>

#include "rbm/units/units.h"

namespace dbn {

// Real values: v ~ N(x, s^2), with a learned deviation s for each unit. Their energy is
// (v - a)^2 / 2s^2 - (v / s^2) W h, as in Cho, Ilin and Raiko (2011).
struct GaussianUnits : Units {
  using Units::Units;

  void mean(float*, Conditions) const override {}

  void sample(float* x, Conditions given, RowNoise& noise) const override {
    const float* normal = noise.normals();
    for (int i = begin; i < end; ++i) x[i] += given.deviation[i] * normal[i];
  }

  double surprise(const float* x, const float* v, Conditions given) const override {
    constexpr float kRootTwoPi = 2.50662827f;
    double normaliser = 0;
    for (int i = begin; i < end; ++i) normaliser += std::log(kRootTwoPi * given.deviation[i]);
    return energy(v, x, given) + normaliser;
  }

  double energy(const float* v, const float* bias, Conditions given) const override {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = begin; i < end; ++i) {
      const double distance = (v[i] - bias[i]) / given.deviation[i];
      sum += distance * distance / 2;
    }
    return sum;
  }

  bool discrete() const override { return false; }
};

}  // namespace dbn
