// The weights between a visible and a hidden layer, and the products with them. This is where the
// speed is.
//
// A dense connection joins every pair of units. A convolution uses the same weights at many sites
// of an image, so its hidden states have a row for each site of each row of the batch.
#pragma once

#include <cmath>
#include <functional>

#include "units/states.h"

namespace dbn {

using Receiver = std::function<void(const Preactivation&)>;

class Connection {
 public:
  // Some rows of the weights to a panel of hidden units, and their gradient.
  struct Piece {
    Range units;
    int panel;
    const float* weights;
    float* gradient;
  };
  // One step along <v h>_data - <v h>_model.
  struct Step {
    Phase &data, &model;
    bool from_samples;  // real-valued visible units may meet hidden samples instead of their means
    MomentumStep rule;
    FloatPanels& velocity;  // shaped as new_velocity()
    // Sees, and may change, each piece of the gradient before it is averaged and applied.
    std::function<void(const Piece&)> visit;
    AllReduce all_reduce;
  };

  virtual ~Connection() = default;

  virtual int visible_units() const { return fan_in_; }
  int hidden_units() const { return hidden_units_; }
  // How many weights each hidden unit has.
  int fan_in() const { return fan_in_; }
  virtual int sites() const { return 1; }
  // So many consecutive sites are pooled. No piece of a preactivation divides them.
  virtual int pool_size() const { return 1; }

  // v W and h W', handed over piece by piece, in parallel, while each piece is in cache.
  virtual void up(Team& team, States& visible, const Receiver& receive) const = 0;
  virtual void down(Team& team, States& hidden, const Receiver& receive) const = 0;
  virtual void ascend(Team& team, const Step& step) = 0;
  // Gives visible units that share a bias the mean of their values. The first fan_in() values
  // then serve for the rows of the weights too.
  virtual void tie(float*) const {}

  FloatPanels new_velocity() const { return {padded(fan_in_), hidden_units_}; }
  // False once training has diverged.
  bool finite() const { return std::isfinite(largest_); }
  // The step to which products with binary states round the weights, if they do.
  virtual float packed_step() const { return 0; }

  void copy_to(Tile weights) const {
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      copy(tile(panel), columns_of(weights, block_of(hidden_units_, kPanel, panel)));
    }
  }
  void list_state(CheckpointState& checkpoint) { checkpoint.add(weights_.memory()); }
  // Makes the other copies of the weights. Call once the carried memory has been loaded.
  virtual void repack(Team& team) = 0;

 protected:
  explicit Connection(Tile weights)
      : fan_in_(weights.rows),
        hidden_units_(weights.columns),
        weights_(padded(fan_in_), hidden_units_) {
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      copy(columns_of(weights, block_of(hidden_units_, kPanel, panel)), tile(panel));
    }
  }

  Tile tile(int panel) const { return weights_.tile(panel, {0, fan_in_}); }
  // The larger of two magnitudes, or NaN if either is.
  static float larger(float a, float b) { return std::isnan(a) || a > b ? a : b; }
  float find_largest() const {
    float largest = 0;
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      largest = larger(largest, kernels().largest_magnitude(tile(panel)));
    }
    return largest;
  }

  const int fan_in_, hidden_units_;
  FloatPanels weights_;
  FloatPanels whole_gradient_;  // for averaging with other processes'
  float largest_ = 0;
};

}  // namespace dbn
