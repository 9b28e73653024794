// Learning an RBM. The gradient of the log-likelihood is a difference of two averages,
//
//     d log p(v) / dW_ij = <v_i h_j>_data - <v_i h_j>_model,
//
// and likewise for the biases with v_i or h_j alone. The second average needs samples from the
// model. Contrastive divergence (Hinton, 2002) takes them from a few Gibbs sweeps that start at
// the data. Persistent contrastive divergence (Tieleman, 2008) lets the chains run on from update
// to update instead, so that they can reach modes far from the data, which makes a better density.
//
// For a Gaussian unit those averages are its gradient times its variance. Stepping along them
// unchanged keeps the step's size right as the variance shrinks.
#pragma once

#include <optional>

#include "rbm/centering.h"
#include "rbm/temperature_ladder.h"
#include "rbm/variance_gradient.h"

namespace dbn {

struct LearningRule {
  int gibbs_steps;
  int chains;        // that persist; 0 to start from each batch
  int temperatures;  // more than 1 for parallel tempering
  float momentum;
  float weight_decay;
  float sparsity_target;
  float sparsity_cost;  // zero turns the target off
  bool centering;
  std::uint32_t seed;
  std::uint32_t layer;
};

class ContrastiveDivergence {
 public:
  ContrastiveDivergence(Rbm& rbm, const LearningRule& rule, Average average);

  // Update number `step` of the run, on one mini-batch.
  void update(Team& team, const Rows& batch, std::uint32_t step, float rate);

  const Rbm& rbm() const { return rbm_; }
  // The last model phase's samples.
  States& samples() { return model_.visible; }
  std::optional<TemperatureLadder>& ladder() { return ladder_; }

  // For checkpoints: what all processes agree on, and what each has of its own. Both are loaded
  // into a learner made as the first one was, and then `resume` is called.
  Carried shared_state();
  Carried own_state();
  void resume(Team& team);

 private:
  States& chain_starts();
  void ascend(Team& team, std::uint32_t step, float rate);
  void compare_visible(int panel, std::uint32_t step);
  void compare_hidden(int panel, std::uint32_t step);
  void encourage_sparsity(int panel, const float* means, std::uint32_t step);
  void complete_visible(int panel);
  void step_visible(int panel, MomentumStep step);
  void step_hidden(int panel, MomentumStep step);
  void carry_running_means(Carried& carried);

  Rbm& rbm_;
  const LearningRule rule_;
  const Average average_;
  // Hidden means give <v h> with less noise than samples, but a wide Gaussian layer learns a
  // quarter faster from samples, whose products are sums.
  const bool from_samples_;
  std::optional<TemperatureLadder> ladder_;
  std::optional<Centering> centering_;
  std::optional<VarianceGradient> variances_;

  FloatPanels weight_velocity_;
  Buffer<float> visible_velocity_, hidden_velocity_, variance_velocity_;
  Buffer<float> activity_;  // a running mean of each hidden unit, for the sparsity target

  Phase data_, model_;
  std::uint8_t chains_started_ = 0;
  Buffer<float> bias_gradients_;  // the next three, side by side so that one call averages them
  float *const visible_gradient_, *const variance_gradient_, *const hidden_gradient_;
};

}  // namespace dbn
