// Annealed importance sampling (Neal, 2001; Salakhutdinov and Murray, 2008).
//
// Chains move along a tempering path, one Gibbs sweep at each beta. Whenever beta changes, each
// chain's weight is multiplied by exp(change * U), the ratio of its state's new unnormalised
// probability to the old. Starting from exact samples at one end, the weights' mean is an unbiased
// estimate of the ratio of the two ends' partition functions, however badly the chains mix.
#pragma once

#include "rbm/rbm.h"

namespace dbn {

class Annealing {
 public:
  // Chains start at these rows and this beta. At beta = 0, one sweep makes them exact samples.
  Annealing(Team& team, const Rbm& rbm, const float* base_bias, const Rows& start, float beta,
            Draws draws)
      : rbm_(rbm),
        draws_(draws),
        tempering_(rbm, base_bias, start.count),
        log_weights_(start.count) {
    tempering_.beta.assign(start.count, beta);
    rbm.visible_layer.observe(team, start, draws_.data(), visible_);
    rbm.hidden_given_visible(team, visible_, draws_.hidden(0), nullptr, &hidden_, &tempering_);
  }

  void move_to(Team& team, float beta) {
    if (const double change = double{beta} - tempering_.beta[0]; change != 0) {
      const std::vector<double>& couplings = tempering_.couplings(team, visible_);
      for (int row = 0; row < visible_.rows(); ++row) log_weights_[row] += change * couplings[row];
      tempering_.beta.assign(visible_.rows(), beta);
    }
    ++draws_.step;
    rbm_.visible_given_hidden(team, hidden_, draws_.visible(0), visible_, &tempering_);
    rbm_.hidden_given_visible(team, visible_, draws_.hidden(0), nullptr, &hidden_, &tempering_);
  }

  const std::vector<double>& log_weights() const { return log_weights_; }
  double base_log_partition() const { return tempering_.base_log_partition(visible_.length(0)); }
  States& visible() { return visible_; }
  States& hidden() { return hidden_; }

 private:
  const Rbm& rbm_;
  Draws draws_;
  Tempering tempering_;
  States visible_, hidden_;
  std::vector<double> log_weights_;
};

}  // namespace dbn
