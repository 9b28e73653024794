#pragma once

#include "units/hidden/hidden_units.h"

namespace dbn {

// Real values for an autoencoder's code (Hinton and Salakhutdinov, 2006): h ~ N(b + v W, 1). They
// add h.h / 2 to the energy.
struct LinearHiddenUnits : HiddenUnits {
  void mean(Tile x, const float* bias, Tile means) const override {
    kernels().add_to_each_row(x, bias, means);
  }

  void sample(const Preactivation& x, const float* bias, Tile means, Noise noise,
              States& states) const override {
    mean(x.values, bias, means);
    const Tile h = states.values_of(x);
    for (int row = 0; row < h.rows; ++row) {
      alignas(64) float normal[kPanel];
      kernels().normals(noise, x.rows.begin + row, x.panel, 1, normal);
      kernels().add_to_each_row(rows_of(means, {row, row + 1}), normal, rows_of(h, {row, row + 1}));
    }
  }

  // Completing the square in h leaves |b + v W|^2 / 2.
  double log_partition(Tile x, const float* bias) const override {
    kernels().add_to_each_row(x, bias, x);
    return dot(x.data, x.data, x.columns) / 2;
  }

  void backward(Tile, Tile, float) const override {}     // The derivative is 1.
  bool takes_dropout() const override { return false; }  // A code has no units to spare.
};

}  // namespace dbn
