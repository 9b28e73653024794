// Parallel tempering (Desjardins et al., 2010; Cho, Raiko and Ilin, 2010). Each persistent chain
// has copies at lower betas, where it crosses between modes more easily, and neighbouring copies
// trade states by the Metropolis rule. Row rung * chains + c is chain c's copy on that rung; rung 0
// is the RBM itself.
#pragma once

#include <cmath>

#include "rbm/rbm.h"

namespace dbn {

class TemperatureLadder {
 public:
  // The base model has the RBM's present visible biases: before training, the data's own rates.
  TemperatureLadder(const Rbm& rbm, int chains, int rungs)
      : tempering(rbm.visible_layer, rbm.hidden_layer, rbm.visible_layer.bias.shared.data(),
                  chains * rungs),
        chains_(chains),
        tried_(rungs - 1),
        accepted_(rungs - 1),
        spacing_(1.0f / float(rungs - 1)) {
    space_rungs();
  }

  // Notes each row's U, and then drops the visible states that are not at the RBM's temperature.
  void keep_coldest(Team& team, States& visible) {
    couplings_ = tempering.couplings(team, visible);
    visible.keep_first(chains_);
  }

  // Call after the parameters' step. Offers swaps between every other pair of rungs. Only hidden
  // states move, since the next sweep starts from them.
  void swap(Draws draws, States& hidden) {
    tempering.follow_parameters();
    const int pairs = int(tried_.size());
    kernels().uniforms(draws.swaps(), 0, 0, panels_in(hidden.rows()),
                       at_least(uniforms_, padded(hidden.rows())));
    int tried = 0, accepted = 0;
    for (int rung = pairs > 1 ? draws.step % 2 : 0; rung < pairs; rung += 2) {
      for (int cold = rung * chains_, hot = cold + chains_; cold < (rung + 1) * chains_;
           ++cold, ++hot) {
        const double gap = tempering.beta[cold] - tempering.beta[hot];
        if (uniforms_[cold] >= std::exp(gap * (couplings_[hot] - couplings_[cold]))) continue;
        hidden.swap_bits(cold, hot);
        ++accepted_[rung];
        ++accepted;
      }
      tried_[rung] += chains_;
      tried += chains_;
    }
    // As the weights grow, the rungs must close up for swaps to go on.
    spacing_ *= std::exp(0.01f * (float(accepted) / float(tried) - kWantedRate));
    spacing_ = std::min(spacing_, 1.0f / float(pairs));
    space_rungs();
  }

  // Returns, for each pair of rungs, the share of swaps accepted since the last call.
  std::vector<double> take_swap_rates() {
    std::vector<double> rates;
    for (std::size_t pair = 0; pair < tried_.size(); ++pair) {
      if (tried_[pair] > 0) rates.push_back(accepted_[pair] / tried_[pair]);
      tried_[pair] = accepted_[pair] = 0;
    }
    return rates;
  }

  void list_state(CheckpointState& checkpoint) {
    checkpoint.add(tried_, accepted_);
    checkpoint.add_span(&spacing_, 1);
    checkpoint.add(tempering.beta);
  }

  Tempering tempering;

 private:
  static constexpr float kWantedRate = 0.3f;

  void space_rungs() {
    for (std::size_t row = 0; row < tempering.beta.size(); ++row) {
      tempering.beta[row] = std::max(0.0f, 1 - spacing_ * float(row / chains_));
    }
  }

  const int chains_;
  std::vector<double> couplings_, tried_, accepted_;
  float spacing_;
  Buffer<float> uniforms_;
};

}  // namespace dbn
