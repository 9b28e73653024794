// Trains a dense or convolutional layer with products of integers.
//
// The factors of all three products are rounded to integers (weights/rounding.h). The forward
// product decides what the network learns to compute, so its format is the fine one. The other two
// only steer the steps, among the far greater noise of a mini-batch, so theirs is the coarse one.
// The weights themselves, and Adam's moments, stay float32.
#pragma once

#include "network/layer_trainer.h"
#include "runtime/ownership.h"
#include "weights/rounding.h"

namespace dbn {

class RoundingTrainer : public LayerTrainer {
 public:
  RoundingTrainer(Team& team, Layer& layer);

  void descend(Team& team, AdamStep step, const AllReduce& all_reduce) final;
  void weights_changed(Team& team) final;

 protected:
  Ownership owners(const Team& team) const { return {team, layer_.fan_in, layer_.width}; }
  // These round some of the weights into a right factor: of W, or of its transpose. Each returns
  // the number of rows of words that it has written.
  int round_weights(Range inputs, int panel, WordTile out) const;
  int round_transposed_weights(Range inputs, int panel, WordTile out) const;

  // Comes before any piece of the gradient is asked for.
  virtual void start_gradient(Team&) {}
  // Writes the gradient of a square of the weights to `sums`, whose scales it sets.
  virtual void weight_gradient(Range inputs, int panel, Sums sums) const = 0;
  // Adds the gradient of a panel of the biases to `sums`.
  virtual void add_bias_gradient(int panel, float* sums) const = 0;

  const IntegerFormat &fine_ = kernels().fine, &coarse_ = kernels().coarse;
  Roundings weight_columns_, weight_rows_;  // for the forward and the backward product

 private:
  void differentiate(Range inputs, int panel, float* of_weights, float* of_bias) const;
  void apply(AdamStep step, Range inputs, int panel, float* of_weights, float* of_bias);
  void measure(Range inputs, int panel);
  void settle_roundings(Team& team);

  FloatPanels whole_gradient_;  // only for averaging over processes
};

}  // namespace dbn
