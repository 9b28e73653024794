// Learning an RBM. The gradient of the log-likelihood is a difference of two averages,
//
//     d log p(v) / dW_ij = <v_i h_j>_data - <v_i h_j>_model,
//
// and likewise for the biases with v_i or h_j alone. The second average needs samples from the
// model. Contrastive divergence (Hinton, 2002) takes them from a few Gibbs sweeps that start at
// the data. Persistent contrastive divergence (Tieleman, 2008) lets the chains run on from update
// to update instead, so that they can reach modes far from the data, which makes a better density.
#pragma once

#include "learning/ascent.h"
#include "learning/temperature_ladder.h"

namespace dbn {

struct LearningRule {
  int gibbs_steps;
  int chains;        // the number of persistent chains, or 0 to start afresh from each batch
  int temperatures;  // more than 1 for parallel tempering
  AscentRule ascent;
  std::uint32_t seed;
  std::uint32_t layer;  // selects a stream of random numbers
};

class ContrastiveDivergence {
 public:
  ContrastiveDivergence(Rbm& rbm, const LearningRule& rule, AllReduce all_reduce);

  // Makes update number `step` of the run, on one mini-batch.
  void update(Team& team, const Rows& batch, std::uint32_t step, float rate);

  const Rbm& rbm() const { return rbm_; }
  // The visible states of the last model phase.
  States& samples() { return ascent_.model.visible; }
  // The persistent chains' hidden states. Unless they are given here, they start from the data.
  States& chains() { return ascent_.model.hidden; }
  void start_chains(Team& team, const Rows& hidden) {
    chains().draw(team, hidden, {});
    chains_started_ = 1;
  }
  std::optional<TemperatureLadder>& ladder() { return ladder_; }

  // For checkpoints, these list what all processes have in common, and this process's own chains.
  // Random numbers need only the step.
  void list_shared_state(CheckpointState& checkpoint) { ascent_.list_state(checkpoint); }
  void list_own_state(CheckpointState& checkpoint);
  void resume(Team& team);

 private:
  States& prepare_chains(std::uint32_t step);
  void match_lengths(std::uint32_t step);

  Rbm& rbm_;
  const LearningRule rule_;
  // Hidden means give <v h> with less noise than samples, but a wide Gaussian layer learns a
  // quarter faster from samples, whose products are sums.
  const bool from_samples_;
  Ascent ascent_;
  std::optional<TemperatureLadder> ladder_;
  std::uint8_t chains_started_ = 0;
};

}  // namespace dbn
