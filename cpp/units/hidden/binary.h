#pragma once

#include "units/hidden/hidden_units.h"

namespace dbn {

// p(h_j = 1 | v) = sigmoid(b_j + v.W_j). A sample goes straight into bits, 64 units to a word.
struct BinaryHiddenUnits : HiddenUnits {
  void mean(Tile x, const float* bias, Tile means) const override {
    kernels().sigmoid(x, bias, means);
  }

  void sample(const Preactivation& x, const float* bias, Tile means, Noise noise,
              States& states) const override {
    kernels().draw_logistic(x.values, bias, means, noise, x.rows.begin, x.panel, states.bits_of(x));
  }

  // Each unit is off or on, which gives sum_j log(1 + exp(b_j + v.W_j)).
  double log_partition(Tile x, const float* bias) const override {
    kernels().add_to_each_row(x, bias, x);
    return kernels().softplus_sum(x.data, x.columns);
  }

  void backward(Tile gradient, Tile output, float keep) const override {
    kernels().sigmoid_backward(gradient, output, keep);
  }

  bool binary() const override { return true; }
};

}  // namespace dbn
