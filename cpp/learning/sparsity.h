// A target for the share of rows in which each hidden unit is on (Hinton, 2010, section 11).
//
// The cross-entropy between the target and a unit's recent activity q has the derivative
// q - target with respect to the unit's input. Shifting the data phase's hidden means by that pull
// applies it to the unit's bias and to its weights alike. A convolution's filter feels the pull
// through its bias alone, as in Lee et al. (2009).
#pragma once

#include "rbm/rbm.h"

namespace dbn {

class Sparsity {
 public:
  Sparsity(const Rbm& rbm, float target, float cost)
      : activity(padded(rbm.hidden_units())),
        units_(rbm.hidden_units()),
        target_(target),
        cost_(cost),
        bias_only_(rbm.weights->sites() > 1) {}

  bool wanted() const { return cost_ > 0; }

  // Moves one panel's activity towards its `means` in this batch, and shifts the data phase.
  void pull_data(int panel, const float* means, std::uint32_t step, Phase& data) {
    float* q = &activity[panel * kPanel];
    for (int j = 0; j < kPanel; ++j) q[j] += (step ? 0.1f : 1) * (means[j] - q[j]);
    if (bias_only_) return;
    for (int row = 0; row < data.visible.rows(); ++row)
      add_pull(panel, data.hidden_means.at(panel, row));
  }
  void pull_bias(int panel, float* gradient) const {
    if (bias_only_) add_pull(panel, gradient);
  }

  Buffer<float> activity;  // q: a running mean of each hidden unit

 private:
  void add_pull(int panel, float* values) const {
    const int units = block_of(units_, kPanel, panel).size();
    for (int j = 0; j < units; ++j) values[j] += cost_ * (target_ - activity[panel * kPanel + j]);
  }

  const int units_;
  const float target_, cost_;
  const bool bias_only_;
};

}  // namespace dbn
