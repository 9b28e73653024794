// Trains one layer of a network. The three products of backpropagation are
//
//     forward:    x = input W,
//     backward:   d loss / d input = (d loss / d x) W',
//     gradient:   d loss / d W = input' (d loss / d x).
#pragma once

#include "network/layer.h"
#include "runtime/all_reduce.h"
#include "runtime/checkpoint_state.h"

namespace dbn {

class LayerTrainer {
 public:
  // Is called on each piece of a result when that is complete, and still in cache.
  using Finish = std::function<void(Range rows, Range units)>;

  explicit LayerTrainer(Layer& layer)
      : layer_(layer),
        first_moment_(layer.fan_in + 1, layer.width),
        second_moment_(first_moment_) {}
  virtual ~LayerTrainer() = default;

  // The first layer is told a batch's size, and then shown each block of its input before dropout.
  virtual void start(int /*rows*/) {}
  virtual void prepare(Range /*rows*/, Matrix& /*input*/) {}
  // Computes the layer's output, but for any softmax. All matrices are rows of the batch by units.
  virtual void forward(Team& team, const Matrix& input, Matrix& output, const Finish& finish) = 0;
  // Takes d loss / d x, and writes d loss / d input to `below`, unless that is null.
  virtual void backward(Team& team, const Matrix& gradient, Matrix* below,
                        const Finish& finish) = 0;
  // Takes Adam's step. The input and the gradient of the last two calls must still be as they were.
  virtual void descend(Team& team, AdamStep step, const AllReduce& all_reduce) = 0;

  // Makes the present weights those that a step's `pull` draws them back to.
  void set_anchors() { anchors_ = layer_.parameters; }

  // Returns Adam's running mean of the gradient, in the shape of the layer's parameters.
  const FloatPanels& mean_gradient() const { return first_moment_; }
  virtual void list_state(CheckpointState& checkpoint) {
    checkpoint.add(layer_.parameters.memory(), first_moment_.memory(), second_moment_.memory());
  }
  // Call after the weights have been loaded.
  virtual void weights_changed(Team& team) = 0;

 protected:
  // Takes Adam's step on some rows of a panel of the parameters.
  void move(AdamStep step, Range rows, int panel, float* gradient) {
    kernels().adam_step(step, {gradient, kPanel, rows.size(), layer_.columns_in(panel).size()},
                        first_moment_.at(panel, rows.begin), second_moment_.at(panel, rows.begin),
                        layer_.parameters.at(panel, rows.begin),
                        step.pull > 0 ? anchors_.at(panel, rows.begin) : nullptr);
  }
  void move_biases(AdamStep step, int panel, float* gradient) {
    step.shrink = 1;  // Biases do not decay, and are not pulled.
    step.pull = 0;
    move(step, {layer_.fan_in, layer_.fan_in + 1}, panel, gradient);
  }

  Layer& layer_;
  FloatPanels first_moment_, second_moment_, anchors_;
};

}  // namespace dbn
