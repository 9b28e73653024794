#pragma once

#include <memory>
#include <string>

#include "units/states.h"
#include "units/visible/visible_units.h"

namespace dbn {

// Runs of units, each as its type (binary, gaussian, softmax or counts) and size.
using UnitGroups = std::vector<std::pair<std::string, int>>;

// Holds some visible units at known values while the others are sampled.
struct Clamp {
  Matrix known;  // NaN for a free unit
  Matrix means;  // gains `weight` times the units' means at each sweep
  float weight;
};

// The visible units of an RBM: any mix of types, with their own parameters.
class VisibleLayer {
 public:
  // `log_variance` has an entry for every unit; those of other than Gaussian units are ignored.
  VisibleLayer(const UnitGroups& groups, const float* bias, const float* log_variance);

  int units() const { return units_; }
  bool all_binary() const { return all_binary_; }
  bool discrete() const { return discrete_; }
  bool has_gaussian() const { return has_gaussian_; }
  bool has_counts() const { return counts_.size() > 0; }

  // Puts rows on the units as they are.
  void assign(Team& team, const Rows& rows, States& states) const;
  // The same, but where a discrete unit is given a probability, it is sampled.
  void observe(Team& team, const Rows& rows, Noise noise, States& states) const;
  // Replaces the weighted inputs W h that `states` holds by a sample.
  void sample(Team& team, Noise noise, States& states, Clamp* clamp) const;
  // What the hidden units see: v / s^2 for Gaussian units, else v. May be left in `scratch`.
  States& signal(Team& team, States& states, States& scratch) const;

  // For one row. `preactivation` is W h, to which these add the bias in place.
  void mean(float* preactivation, float length) const;
  double negative_log_likelihood_and_mean(float* preactivation, const float* v) const;
  double log_partition(float* preactivation, float length) const;
  double energy(const float* v) const;
  float length(const float* v) const;

  // Call after changing a panel of log_variance.
  void variances_changed(int panel);
  const Buffer<float>& precision() const { return precision_; }

  Buffer<float> bias;          // a
  Buffer<float> log_variance;  // log s^2

 private:
  template <class Row>
  void sample_rows(Team& team, Noise noise, States& states, Row sample_row) const;

  std::vector<std::unique_ptr<const VisibleUnits>> groups_;
  std::vector<char> is_gaussian_;  // for each unit
  Range counts_{0, 0};
  int units_ = 0;
  bool all_binary_ = true, discrete_ = true, has_gaussian_ = false;
  Buffer<float> deviation_, precision_;
};

// The units that pad the last panel get a bias that keeps them off.
Buffer<float> padded_bias(const float* bias, int units);

}  // namespace dbn
