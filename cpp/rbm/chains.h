#pragma once

#include "rbm/rbm.h"

namespace dbn {

// While the weights stay as they are, chains do not depend on each other. If every core's cache can
// hold all the weights, each thread therefore runs blocks of chains alone, and never waits. Returns
// the size of those blocks, or else the number of chains.
inline int chains_per_block(const Rbm& rbm, int chains) {
  constexpr std::int64_t kMostWeights = 1 << 18;
  const std::int64_t weights = std::int64_t{rbm.visible_units()} * padded(rbm.hidden_units());
  return weights <= kMostWeights ? 2 * kBlockRows : chains;
}

// A batch of Gibbs chains, all at one inverse temperature beta on the path that tempering.h
// describes. At beta = 1 they sample the RBM. At beta = 0 one sweep makes them exact samples.
class Chains {
 public:
  // Each row of `start` holds the visible states at which one chain starts.
  Chains(Team& team, const Rbm& rbm, const float* base_bias, const Rows& start, float beta,
         Draws draws)
      : tempering(rbm.visible_layer, rbm.hidden_layer, base_bias, start.count),
        rbm_(rbm),
        draws_(draws) {
    tempering.beta.assign(start.count, beta);
    rbm.visible_layer.observe(team, start, draws_.data(), visible);
    rbm.hidden_given_visible(team, visible, draws_.hidden(0), nullptr, &hidden, &tempering);
  }

  void sweep(Team& team, float beta) {
    tempering.beta.assign(visible.rows(), beta);
    ++draws_.step;
    rbm_.visible_given_hidden(team, hidden, draws_.visible(0), visible, &tempering);
    rbm_.hidden_given_visible(team, visible, draws_.hidden(0), nullptr, &hidden, &tempering);
  }

  Tempering tempering;
  States visible, hidden;

 private:
  const Rbm& rbm_;
  Draws draws_;
};

}  // namespace dbn
