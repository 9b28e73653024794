// Training of a network: backpropagation with dropout, and Adam.
#pragma once

#include <optional>

#include "network/adversary.h"
#include "network/batch.h"
#include "network/layer_trainer.h"
#include "network/network.h"

namespace dbn {

// How few labels are kept from undoing what pretraining learned. The output layer, or head, first
// learns alone. After that, a normal prior holds each weight near its first value.
struct Restraint {
  std::uint32_t head_steps = 0;
  float head_pace = 1;  // multiplies the rate in those updates
  float freedom = 1;    // multiplies the rate of the other layers
  // The loss gains half of these times the squared distance from the first weights.
  float head_pull = 0, stack_pull = 0;
};

struct FinetuningRule {
  float input_dropout;
  float dropout;
  float weight_decay;
  float label_smoothing;
  std::uint32_t seed;
  Restraint restraint;
  Adversary adversary;
};

class Backpropagation {
 public:
  // Given the types of its input units, a network with linear outputs learns to reconstruct them.
  Backpropagation(Team& team, Network& network, const FinetuningRule& rule,
                  const UnitGroups& inputs, AllReduce all_reduce);

  // Makes update number `step` of the run, on one mini-batch and any rows without labels. Rows of
  // weight 0 cost nothing. Returns the loss before the update, summed over the labelled rows.
  double update(Team& team, const Rows& rows, const Targets& targets, const Rows& unlabelled,
                std::uint32_t step, float rate);
  // Returns the gradient of the batch's mean loss with respect to the first layer's inputs, under
  // that step's dropout, and changes no weight. An autoencoder's targets count as constants.
  const Matrix& input_gradient(Team& team, const Rows& rows, const Targets& targets,
                               std::uint32_t step);

  const Network& network() const { return network_; }
  const LayerTrainer& trainer(int layer) const { return *layers_[layer].trainer; }
  bool reconstructs() const { return inputs_.has_value(); }

  // Lists the parameters and Adam's moments, which all processes have in common.
  void list_shared_state(CheckpointState& checkpoint);
  void list_own_state(CheckpointState&) {}
  void resume(Team& team);

  float gain_penalty = 0;   // the L1 penalty on the gains of a first layer with ramps
  bool pulls_stack = true;  // whether the restraint's `stack_pull` applies

 private:
  struct LayerState {
    std::unique_ptr<LayerTrainer> trainer;
    Matrix input;     // batch by inputs, after dropout
    Matrix gradient;  // batch by outputs: d loss / d (the layer's weighted input)
    float pace = 1;   // multiplies the rate
    float pull = 0;
  };

  // How a batch goes through the network, forwards and back.
  struct Pass {
    std::uint32_t step;
    bool dropout;
    float move = 0;  // Each row first goes so far along its `input_gradient_`.
  };

  void find_worst_directions(Team& team, const Batch& batch, std::uint32_t step);
  void forward(Team& team, const Batch& batch, Pass pass);
  double compute_loss(Team& team, const Batch& batch);
  void backward(Team& team, int layer, Pass pass);
  void backward_to_inputs(Team& team, Pass pass);
  AdamStep adam_step(int layer, std::uint32_t step, float rate) const;
  void drop(Matrix& values, int layer, Range rows, Range units, Pass pass) const;
  int head() const { return int(layers_.size()) - 1; }

  Network& network_;
  const FinetuningRule rule_;
  const AllReduce all_reduce_;
  std::optional<VisibleLayer> inputs_;
  std::vector<LayerState> layers_;
  Matrix input_gradient_;  // batch by the first layer's inputs
  Matrix answers_;         // batch by outputs, before the rows were moved
  PerThread<Matrix> scratch_;
};

}  // namespace dbn
