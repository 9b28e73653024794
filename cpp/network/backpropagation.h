// Training of a network: backpropagation with dropout, and Adam.
#pragma once

#include <optional>

#include "network/loss.h"
#include "network/network.h"
#include "runtime/all_reduce.h"
#include "weights/filter_gradient.h"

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
  Backpropagation(Network& network, const FinetuningRule& rule, const UnitGroups& inputs,
                  AllReduce all_reduce);

  // Makes update number `step` of the run, on one mini-batch. Returns the loss before the update,
  // summed over the rows.
  double update(Team& team, const Rows& batch, const Targets& targets, std::uint32_t step,
                float rate);

  const Network& network() const { return network_; }
  // Returns Adam's running mean of a layer's gradient: a row for each input, then one for the bias.
  const Matrix& mean_gradient(int layer) const { return layers_[layer].first_moment; }
  bool reconstructs() const { return inputs_.has_value(); }

  // Lists the parameters and Adam's moments, which all processes have in common.
  void list_shared_state(CheckpointState& checkpoint);
  void list_own_state(CheckpointState&) {}
  void resume(Team&) {}

 private:
  struct LayerState {
    Matrix input;     // batch by inputs, after dropout
    Matrix gradient;  // batch by outputs: d loss / d (the layer's weighted input)
    Matrix first_moment, second_moment;
    float pace = 1;  // multiplies the rate
    // For a convolution, a row for each site: its share of its pool, and later its gradient.
    Matrix sites;
    FilterGradient filters;
  };
  // A block of one layer's weights.
  struct Piece {
    int layer;
    Range inputs, outputs;
    std::size_t offset;  // of its gradient within the whole

    // Its gradient has a row for each input, then one for the bias.
    std::size_t size() const { return std::size_t(inputs.size() + 1) * outputs.size(); }
  };

  void read_batch(Team& team, const Rows& batch, std::uint32_t step);
  void forward(Team& team, int layer, std::uint32_t step);
  double compute_loss(Team& team, const Rows& batch, const Targets& targets);
  void backward(Team& team, int layer);
  void backward_convolution(Team& team, int layer);
  Tile by_block(int layer, int row) const;
  void differentiate(const Piece& piece, float* gradient) const;
  void descend(Team& team, std::uint32_t step, float rate);
  void drop(int layer, Range rows, Range units, std::uint32_t step);

  Network& network_;
  const FinetuningRule rule_;
  const AllReduce all_reduce_;
  std::optional<VisibleLayer> inputs_;  // without biases, and with variances of 1
  std::vector<LayerState> layers_;
  std::vector<Piece> pieces_;
  Buffer<float> whole_gradient_;  // only for averaging over processes
  PerThread<Matrix> scratch_;
  PerThread<Buffer<float>> piece_gradient_;
};

}  // namespace dbn
