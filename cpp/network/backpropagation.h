// Training of a network: backpropagation with dropout, and Adam.
#pragma once

#include <optional>

#include "network/layer_trainer.h"
#include "network/loss.h"
#include "network/network.h"

namespace dbn {

struct FinetuningRule {
  float input_dropout;
  float dropout;
  float weight_decay;
  float label_smoothing;
  std::uint32_t seed;
};

class Backpropagation {
 public:
  // Given the types of its input units, a network with linear outputs learns to reconstruct them.
  Backpropagation(Team& team, Network& network, const FinetuningRule& rule,
                  const UnitGroups& inputs, AllReduce all_reduce);

  // Makes update number `step` of the run, on one mini-batch. Rows of weight 0 cost nothing.
  // Returns the loss before the update, summed over the rows.
  double update(Team& team, const Rows& batch, const Targets& targets, std::uint32_t step,
                float rate);
  // Returns the gradient of the batch's mean loss with respect to the first layer's inputs, under
  // that step's dropout, and changes no weight. An autoencoder's targets count as constants.
  const Matrix& input_gradient(Team& team, const Rows& batch, const Targets& targets,
                               std::uint32_t step);

  const Network& network() const { return network_; }
  const LayerTrainer& trainer(int layer) const { return *layers_[layer].trainer; }
  bool reconstructs() const { return inputs_.has_value(); }

  // Lists the parameters and Adam's moments, which all processes have in common.
  void list_shared_state(CheckpointState& checkpoint);
  void list_own_state(CheckpointState&) {}
  void resume(Team& team);

  float gain_penalty = 0;  // the L1 penalty on the gains of a first layer with ramps

 private:
  struct LayerState {
    std::unique_ptr<LayerTrainer> trainer;
    Matrix input;     // batch by inputs, after dropout
    Matrix gradient;  // batch by outputs: d loss / d (the layer's weighted input)
    float pace = 1;   // multiplies the rate
  };

  double forward(Team& team, const Rows& batch, const Targets& targets, std::uint32_t step);
  double compute_loss(Team& team, const Rows& batch, const Targets& targets);
  void backward(Team& team, int layer);
  AdamStep adam_step(int layer, std::uint32_t step, float rate) const;
  void drop(Matrix& values, int layer, Range rows, Range units, std::uint32_t step) const;

  Network& network_;
  const FinetuningRule rule_;
  const AllReduce all_reduce_;
  std::optional<VisibleLayer> inputs_;
  std::vector<LayerState> layers_;
  Matrix input_gradient_;
  PerThread<Matrix> scratch_;
};

}  // namespace dbn
