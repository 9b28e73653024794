#pragma once

#include <memory>
#include <string>

#include "units/bias.h"
#include "units/clamp.h"
#include "units/visible/visible_units.h"

namespace dbn {

// A layer's groups of consecutive units, each as the name of its type and its number of units.
using UnitGroups = std::vector<std::pair<std::string, int>>;

// The visible units of an RBM: any mix of types, with their own parameters.
class VisibleLayer {
 public:
  // `log_variance` has an entry for every unit; those of other than Gaussian units are ignored.
  VisibleLayer(const UnitGroups& groups, int units, const float* bias, const float* log_variance);

  // These have no biases, and variances of 1: the outputs of an autoencoder.
  VisibleLayer(const UnitGroups& groups, int units);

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
    kernels().draw_logistic(x.values, bias.panel(x.panel), x.values, noise, x.rows.begin, x.panel,
                            states.bits_of(x));
  }
  // Returns what the weights multiply: v / s^2 for Gaussian units, and v for the others. The result
  // is either `states` or `scratch`.
  States& signal(Team& team, States& states, States& scratch) const;

  // These take `x`, which is W h for at most kBlockRows rows, and leave E[v | h] in it. The first
  // is for documents of one length. Unless `log_partitions` is null, it writes there each row's log
  // sum_v exp(-(the terms of E(v, h) that involve v)). The second writes -log p(v | h).
  void mean(Tile x, float length, double* log_partitions = nullptr) const;
  void surprise_and_mean(Tile x, Tile v, double* surprises) const;
  // Does the same as the second, and also writes the squared error of each row's mean. It leaves
  // nothing of use in `x`.
  void errors(Tile x, Tile v, double* surprises, double* squared_errors) const;
  // Returns the terms of the energy that involve only this row of visible states.
  double energy(const float* v) const;
  // Returns the number of words in a row, or 1 if the layer has no counts.
  float length(const float* v) const;

  // Call after changing a panel of log_variance.
  void variances_changed(int panel);
  const Buffer<float>& precision() const { return precision_; }

  Bias bias;                   // a
  Buffer<float> log_variance;  // log s^2

 private:
  Conditions conditions(const float* lengths) const {
    return {bias.shared.data(), deviation_.data(), lengths};
  }
  void read(const Rows& rows, Range block, const Matrix& values, Context& context) const;
  template <class Fill>
  void fill_blocks(Team& team, States& states, Fill fill) const;
  const float* signal(const float* v, float* scratch) const;
  void mean(Tile x, Conditions given, double* log_partitions) const;

  std::vector<std::unique_ptr<const VisibleUnits>> runs_;
  std::vector<char> is_gaussian_;  // for each unit
  Range counts_{0, 0};
  int units_;
  bool all_binary_ = true, discrete_ = true, has_gaussian_ = false;
  Buffer<float> deviation_, precision_;
};

}  // namespace dbn
