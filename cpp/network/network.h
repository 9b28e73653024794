// A feed-forward network: what a stack of RBMs becomes when it is read upwards.
#pragma once

#include "network/layer.h"

namespace dbn {

// Only the first layer may have ramps, convolutions come before any dense layer, and only the last
// layer may end in a softmax.
struct Network {
  std::vector<Layer> layers;
};

// Fills a row of `out` with the output of an ensemble for each input row. Its members have the same
// shapes and ramps. Their last layers are averaged before any softmax.
void predict(Team& team, const std::vector<const Network*>& members, const Rows& rows, Tile out);

}  // namespace dbn
