// Annealed importance sampling (Neal, 2001; Salakhutdinov and Murray, 2008).
//
// Chains move along a tempering path, one Gibbs sweep at each beta. Whenever beta changes, each
// chain's weight is multiplied by exp(change * U), the ratio of its state's new unnormalised
// probability to the old. Starting from exact samples at one end, the weights' mean is an unbiased
// estimate of the ratio of the two ends' partition functions, however badly the chains mix.
#pragma once

#include "rbm/chains.h"

namespace dbn {

class AnnealedChains : public Chains {
 public:
  using Chains::Chains;

  void move_to(Team& team, float beta) {
    if (const double change = double{beta} - tempering.beta[0]; change != 0) {
      const std::vector<double>& u = tempering.couplings(team, visible);
      for (int row = 0; row < visible.rows(); ++row) log_weights[row] += change * u[row];
    }
    sweep(team, beta);
  }

  std::vector<double> log_weights = std::vector<double>(visible.rows());
};

}  // namespace dbn
