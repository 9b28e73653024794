// Learning an RBM. The gradient of the log-likelihood is a difference of two averages,
//
//     d log p(v) / dW_ij = <v_i h_j>_data - <v_i h_j>_model,
//
// and likewise for the biases with v_i or h_j alone. The second average needs samples from the
// model. Contrastive divergence (Hinton, 2002) takes them from a few Gibbs sweeps that start at
// the data.
#pragma once

#include "rbm/rbm.h"

namespace dbn {

struct LearningRule {
  int gibbs_steps;
  float momentum;
  float weight_decay;
  float sparsity_target;
  float sparsity_cost;  // zero turns the target off
  std::uint32_t seed;
  std::uint32_t layer;
};

class ContrastiveDivergence {
 public:
  ContrastiveDivergence(Rbm& rbm, const LearningRule& rule);

  // Update number `step` of the run, on one mini-batch.
  void update(Team& team, const Rows& batch, std::uint32_t step, float rate);

  const Rbm& rbm() const { return rbm_; }

 private:
  void update_visible_bias(int panel, MomentumStep step);
  void update_hidden_bias(int panel, MomentumStep step);
  void encourage_sparsity(int panel, bool first);

  Rbm& rbm_;
  const LearningRule rule_;

  FloatPanels weight_velocity_;
  Buffer<float> visible_velocity_, hidden_velocity_;
  Buffer<float> activity_;  // a running mean of each hidden unit, for the sparsity target

  Phase data_, model_;
  States hidden_;
};

}  // namespace dbn
