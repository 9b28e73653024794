// A feed-forward network: what a stack of RBMs becomes when it is read upwards.
#pragma once

#include "network/layer.h"

namespace dbn {

// Convolutions come before any dense layer, and only the last layer may end in a softmax.
struct Network {
  // Fills a row of `out` with the last layer's outputs for each input row.
  void predict(Team& team, const Rows& rows, Tile out) const;

  std::vector<Layer> layers;
};

}  // namespace dbn
