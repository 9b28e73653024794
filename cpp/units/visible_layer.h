#pragma once

#include <memory>
#include <string>

#include "units/bias.h"
#include "units/visible/visible_units.h"

namespace dbn {

// A layer's groups of consecutive units, each as the name of its type and its number of units.
using UnitGroups = std::vector<std::pair<std::string, int>>;

// Holds some visible units at known values while the others are sampled.
struct Clamp {
  Matrix known;  // rows by units, with NaN for a free unit
  Matrix means;  // rows by units; each sweep adds `weight` times the units' means
  float weight;
};

// The visible units of an RBM: any mix of types, with their own parameters.
class VisibleLayer {
 public:
  // `log_variance` has an entry for every unit; those of other than Gaussian units are ignored.
  VisibleLayer(const UnitGroups& groups, int units, const float* bias, const float* log_variance);

  int units() const { return units_; }
  bool all_binary() const { return all_binary_; }
  bool discrete() const { return discrete_; }
  bool has_gaussian() const { return has_gaussian_; }
  bool has_counts() const { return counts_.size() > 0; }

  // Puts rows of data on the units as they are.
  void assign(Team& team, const Rows& rows, States& states) const;
  // Does the same, but samples a discrete unit that is given a probability.
  void observe(Team& team, const Rows& rows, Noise noise, States& states) const;
  // Replaces the preactivations W h, which `states` holds, by a sample from p(v | h).
  void sample(Team& team, Noise noise, States& states, Clamp* clamp) const;
  // Samples one piece of a layer whose units are all binary, straight into bits.
  void sample_bits(const Preactivation& x, Noise noise, States& states) const {
    kernels().sigmoid(x.values, bias.panel(x.panel), x.values);
    kernels().draw_bits(x.values, noise, x.rows.begin, x.panel, states.bits_of(x));
  }
  // Returns what the weights multiply: v / s^2 for Gaussian units, and v for the others. The result
  // is either `states` or `scratch`.
  States& signal(Team& team, States& states, States& scratch) const;

  // These work on one row, and sum over the groups what VisibleUnits defines for one. `x` is W h,
  // and is overwritten. The first two leave E[v | h] in it.
  void mean(float* x, float length) const;
  double negative_log_likelihood_and_mean(float* x, const float* v) const;
  double log_partition(float* x, float length) const;
  double energy(const float* v) const;
  // Returns the number of words in a row, or 1 if the layer has no counts.
  float length(const float* v) const;

  // Call after changing a panel of log_variance.
  void variances_changed(int panel);
  const Buffer<float>& precision() const { return precision_; }

  Bias bias;                   // a
  Buffer<float> log_variance;  // log s^2

 private:
  Conditions conditions(float length) const {
    return {bias.shared.data(), deviation_.data(), length};
  }
  void add_bias(float* x) const {
    add_to_each_row({x, 0, 1, units_}, bias.shared.data(), {x, 0, 1, units_});
  }
  template <class Row>
  void sample_rows(Team& team, Noise noise, States& states, Row sample_row) const;

  std::vector<std::unique_ptr<const VisibleUnits>> groups_;
  std::vector<char> is_gaussian_;  // for each unit
  Range counts_{0, 0};
  int units_;
  bool all_binary_ = true, discrete_ = true, has_gaussian_ = false;
  Buffer<float> deviation_, precision_;
};

}  // namespace dbn
