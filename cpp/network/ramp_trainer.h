// Trains a first layer on a table's ramps and categories (network/ramps.h), in float32.
//
// Beside the weights it learns gains, each of which multiplies many weights at once: one for a
// number's value, and one for a column's other units. A penalty pulls the gains towards 0. So the
// network can ignore a useless column, or a useless column's ramps, without having to find that
// out for every weight apart.
#pragma once

#include "network/layer_trainer.h"

namespace dbn {

class RampTrainer final : public LayerTrainer {
 public:
  // The penalty may change between updates.
  RampTrainer(Layer& layer, const float& gain_penalty, bool drops_inputs);

  void start(int rows) override { places_.reshape(rows, ramps_.columns()); }
  // Leaves a 1 for each cell in `input`, so that dropout drops all the units of a column together.
  void prepare(Range rows, Matrix& input) override;
  void forward(Team& team, const Matrix& input, Matrix& output, const Finish& finish) override;
  // Only a number's code has a gradient, and only if its cell is not missing.
  void backward(Team& team, const Matrix& gradient, Matrix* below, const Finish& finish) override;
  void descend(Team& team, AdamStep step, const AllReduce& all_reduce) override;
  void list_state(CheckpointState& checkpoint) override;
  void weights_changed(Team&) override { layer_.tabulate_all(); }

 private:
  void differentiate(int column);
  void apply(AdamStep step, int column);
  float* gain_gradient(int column) { return &gradients_.memory()[gains_start_ + 2 * column]; }

  const Ramps& ramps_;
  const float& gain_penalty_;
  const bool drops_inputs_;
  Ramps::Places places_;
  const Matrix* gradient_ = nullptr;
  // The gradient of the layer's parameters. That of the gains follows it in the same memory, so
  // that one exchange averages both over processes.
  FloatPanels gradients_;
  std::size_t gains_start_;
  std::vector<float> gain_moments_;  // Adam's first and second, for each gain
};

}  // namespace dbn
