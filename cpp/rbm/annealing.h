// Annealed importance sampling (Neal, 2001; Salakhutdinov and Murray, 2008).
//
// Chains move along a tempering path, one Gibbs sweep at each beta. Whenever beta changes, each
// chain's weight is multiplied by exp(change * U), the ratio of its state's new unnormalised
// probability to the old. Starting from exact samples at one end, the weights' mean is an unbiased
// estimate of the ratio of the two ends' partition functions, however badly the chains mix.
#pragma once

#include <deque>

#include "rbm/chains.h"

namespace dbn {

class AnnealedChains {
 public:
  // Each row of `start` holds the visible states at which one chain starts.
  AnnealedChains(Team& team, const Rbm& rbm, const float* base_bias, const Rows& start, float beta,
                 Draws draws)
      : log_weights(start.count), block_size_(chains_per_block(rbm, start.count)) {
    for (int i = 0; i < divide_up(start.count, block_size_); ++i) {
      const Range rows = block_of(start.count, block_size_, i);
      draws.first_row = rows.begin;
      blocks.emplace_back(team, rbm, base_bias, start.slice(rows), beta, draws);
    }
  }

  void follow(Team& whole_team, const std::vector<float>& betas) {
    whole_team.for_each_block_alone(
        int(log_weights.size()), block_size_, [&](Team& team, Range rows) {
          Chains& chains = blocks[rows.begin / block_size_];
          for (const float beta : betas) {
            if (const double change = double{beta} - chains.tempering.beta[0]; change != 0) {
              const std::vector<double>& u = chains.tempering.couplings(team, chains.visible);
              for (int i = 0; i < rows.size(); ++i) log_weights[rows.begin + i] += change * u[i];
            }
            chains.sweep(team, beta);
          }
        });
  }

  std::deque<Chains> blocks;
  Buffer<double> log_weights;  // for each chain

 private:
  const int block_size_;
};

}  // namespace dbn
