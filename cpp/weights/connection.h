// The weights W between a visible and a hidden layer, and the products with them, which take most
// of the time.
//
// A dense connection joins every pair of units. A convolution uses the same weights at many sites
// of an image, so its hidden states have a row for each site of each row of the batch.
#pragma once

#include <cmath>
#include <functional>

#include "runtime/all_reduce.h"
#include "weights/split_product.h"

namespace dbn {

class Connection {
 public:
  // The weights from some visible units to one panel of hidden ones, and their gradient.
  struct Piece {
    Range units;
    int panel;
    const float* weights;
    float* gradient;
  };
  using Visit = std::function<void(const Piece&)>;
  // One step along <v h>_data - <v h>_model.
  struct Step {
    Phase &data, &model;
    bool from_samples;  // Real-valued visible units meet hidden samples instead of their means.
    MomentumStep rule;
    FloatPanels& velocity;  // shaped as new_velocity()
    Visit visit;            // If set, it may change each piece before that is averaged and applied.
    AllReduce all_reduce;
  };

  virtual ~Connection() = default;

  virtual int visible_units() const { return fan_in_; }
  int hidden_units() const { return hidden_units_; }
  // How many weights each hidden unit has.
  int fan_in() const { return fan_in_; }
  virtual int sites() const { return 1; }
  // The number of consecutive sites in a pool. No piece of a preactivation divides a pool.
  virtual int pool_size() const { return 1; }

  // These compute v W and W h, and hand each piece to `receive`, in parallel, while it is in cache.
  virtual void up(Team& team, States& visible, const Receiver& receive) const = 0;
  virtual void down(Team& team, States& hidden, const Receiver& receive) const = 0;
  virtual void ascend(Team& team, const Step& step) = 0;
  // Gives visible units that share a bias the mean of their values. The first fan_in() values
  // then serve for the rows of the weights too.
  virtual void tie(float*) const {}
  // Returns a phase's hidden means with one row for each row of the batch, averaged over its sites.
  virtual const FloatPanels& hidden_means_by_row(Team&, Phase& phase) const {
    return phase.hidden_means;
  }

  FloatPanels new_velocity() const { return {padded(fan_in_), hidden_units_}; }
  // Returns false once training has diverged.
  bool finite() const { return std::isfinite(largest_); }
  // Returns the step to which products with binary states round the weights, or 0 if they do not.
  virtual float packed_step() const { return 0; }

  void copy_to(Tile weights) const { weights_.copy_to(weights); }
  void list_state(CheckpointState& checkpoint) { checkpoint.add(weights_.memory()); }
  // Makes the other copies of the weights. Call once a checkpoint has been loaded.
  virtual void repack(Team& team) = 0;

 protected:
  explicit Connection(Tile weights)
      : fan_in_(weights.rows),
        hidden_units_(weights.columns),
        weights_(padded(fan_in_), hidden_units_) {
    weights_.copy_from(weights);
  }

  Tile tile(int panel) const { return weights_.tile(panel, {0, fan_in_}); }
  // The larger of two magnitudes, or NaN if either is.
  static float larger(float a, float b) { return std::isnan(a) || a > b ? a : b; }
  // Gathers the largest magnitude from the steps that a team's threads take.
  class Largest {
   public:
    void include(float magnitude) {
      float& own = peaks_[Team::thread()].value;
      own = larger(own, magnitude);
    }
    float value(const Team& team) const {
      float largest = 0;
      for (int i = 0; i < team.size(); ++i) largest = larger(largest, peaks_[i].value);
      return largest;
    }

   private:
    struct alignas(64) Peak {
      float value = 0;
    };
    Peak peaks_[Team::kMostThreads];
  };
  float find_largest() const {
    float largest = 0;
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      largest = larger(largest, kernels().largest_magnitude(tile(panel)));
    }
    return largest;
  }

  const int fan_in_, hidden_units_;
  FloatPanels weights_;         // fan_in_ by hidden_units_
  FloatPanels whole_gradient_;  // for averaging with other processes'
  float largest_ = 0;           // the largest magnitude of any weight
};

}  // namespace dbn
