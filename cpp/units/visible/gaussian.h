#pragma once

#include <cmath>

#include "units/visible/visible_units.h"

namespace dbn {

// Real values: v ~ N(x, s^2), with a learned deviation s for each unit. Their energy is
// (v - a)^2 / 2s^2 - (v / s^2) W h, as in Cho, Ilin and Raiko (2011).
struct GaussianUnits : VisibleUnits {
  using VisibleUnits::VisibleUnits;

  // The mean is x itself. Completing the square in v leaves a log partition of
  // log(s sqrt(2 pi)) + (x^2 - a^2) / 2s^2.
  void mean(Tile x, Conditions given, double* log_partitions) const override {
    if (!log_partitions) return;
    constexpr float kRootTwoPi = 2.50662827f;
    const float *a = given.bias + units.begin, *s = given.deviation + units.begin;
    double log_normaliser = 0;
    for (int i = 0; i < x.columns; ++i) log_normaliser += std::log(kRootTwoPi * s[i]);
    for (int row = 0; row < x.rows; ++row) {
      const float* input = row_of(x, row);
      double sum = log_normaliser;
#pragma omp simd reduction(+ : sum)
      for (int i = 0; i < x.columns; ++i) {
        sum += (double{input[i]} * input[i] - double{a[i]} * a[i]) / (2 * s[i] * s[i]);
      }
      log_partitions[row] += sum;
    }
  }

  void sample(Tile means, Conditions given, Noise noise) const override {
    const Tile normals = random_numbers(kernels().normals, noise, means.rows, means.columns);
    const float* s = given.deviation + units.begin;
    for (int row = 0; row < means.rows; ++row) {
      float *v = row_of(means, row), *normal = row_of(normals, row);
      for (int i = 0; i < means.columns; ++i) v[i] += s[i] * normal[i];
    }
  }

  double energy(const float* v, Conditions given) const override {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = units.begin; i < units.end; ++i) {
      const double distance = (v[i] - given.bias[i]) / given.deviation[i];
      sum += distance * distance / 2;
    }
    return sum;
  }

  bool discrete() const override { return false; }
};

}  // namespace dbn
