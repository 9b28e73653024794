// Trains one layer of a network. The three products of backpropagation are
//
//     forward:    x = input W,
//     backward:   d loss / d input = (d loss / d x) W',
//     gradient:   d loss / d W = input' (d loss / d x).
//
// Their factors are rounded to integers (weights/rounding.h). The forward product decides what the
// network learns to compute, so its format is the fine one. The other two only steer the steps,
// among the far greater noise of a mini-batch, so theirs is the coarse one. The weights themselves,
// and Adam's moments, stay float32.
#pragma once

#include "network/layer.h"
#include "runtime/all_reduce.h"
#include "runtime/ownership.h"
#include "weights/rounding.h"

namespace dbn {

class LayerTrainer {
 public:
  // Is called on each piece of a result when that is complete, and still in cache.
  using Finish = std::function<void(Range rows, Range units)>;

  LayerTrainer(Team& team, Layer& layer);
  virtual ~LayerTrainer() = default;

  // Computes the layer's output, but for any softmax. All matrices are rows of the batch by units.
  virtual void forward(Team& team, const Matrix& input, Matrix& output, const Finish& finish) = 0;
  // Takes d loss / d x, and writes d loss / d input to `below`, unless that is null.
  virtual void backward(Team& team, const Matrix& gradient, Matrix* below,
                        const Finish& finish) = 0;
  // Takes Adam's step. The input and the gradient of the last two calls must still be as they were.
  void descend(Team& team, AdamStep step, const AllReduce& all_reduce);

  // Returns Adam's running mean of the gradient, in the shape of the layer's parameters.
  const FloatPanels& mean_gradient() const { return first_moment_; }
  void list_state(CheckpointState& checkpoint) {
    checkpoint.add(layer_.parameters.memory(), first_moment_.memory(), second_moment_.memory());
  }
  // Call after the weights have been loaded.
  void measure_weights(Team& team);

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

  Layer& layer_;
  const IntegerFormat &fine_ = kernels().fine, &coarse_ = kernels().coarse;
  Roundings weight_columns_, weight_rows_;  // for the forward and the backward product

 private:
  void differentiate(Range inputs, int panel, float* of_weights, float* of_bias) const;
  void apply(AdamStep step, Range inputs, int panel, float* of_weights, float* of_bias);
  void measure(Range inputs, int panel);
  void settle_roundings(Team& team);

  FloatPanels first_moment_, second_moment_;
  FloatPanels whole_gradient_;  // only for averaging over processes
};

}  // namespace dbn
