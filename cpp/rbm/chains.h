#pragma once

#include "rbm/rbm.h"

namespace dbn {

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
