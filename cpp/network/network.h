// A feed-forward network of sigmoid layers: what a stack of RBMs becomes when it is read upwards.
#pragma once

#include "kernels/rows.h"
#include "kernels/team.h"

namespace dbn {

// What the last layer does with its weighted input.
enum class Output { kSigmoid, kSoftmax, kLinear };

struct DenseLayer {
  DenseLayer(Tile weights, const float* bias);

  int inputs() const { return weights.rows(); }
  int outputs() const { return weights.columns(); }
  // Turns the weighted input of a hidden layer's units, from `first` on, into their activity.
  void activate(Tile drive, int first) const;

  Matrix weights;  // inputs by outputs
  Buffer<float> bias;
  bool linear = false;  // for a hidden layer: no sigmoid follows
};

struct Network {
  // Fills a row of `out` for each input row.
  void predict(Team& team, const Rows& rows, Tile out) const;

  // Turns whole rows of the last layer's weighted input into its output, in place.
  void finish(Tile drive) const;

  std::vector<DenseLayer> layers;
  Output output;
};

}  // namespace dbn
