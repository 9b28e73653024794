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
  ContrastiveDivergence(Rbm& rbm, const LearningRule& rule);

  // Update number `step` of the run, on one mini-batch.
  void update(Team& team, const Rows& batch, std::uint32_t step, float rate);

  const Rbm& rbm() const { return rbm_; }
  // The last model phase's samples.
  States& samples() { return model_.visible; }
  std::optional<TemperatureLadder>& ladder() { return ladder_; }

 private:
  States& chain_starts();
  void ascend(Team& team, std::uint32_t step, float rate);
  void compare_visible(int panel, std::uint32_t step);
  void compare_hidden(int panel, std::uint32_t step);
  void encourage_sparsity(int panel, const float* means, std::uint32_t step);
  void step_visible(int panel, MomentumStep step);
  void step_hidden(int panel, MomentumStep step);

  Rbm& rbm_;
  const LearningRule rule_;
  // Hidden means give <v h> with less noise than samples, but a wide Gaussian layer learns a
  // quarter faster from samples, whose products are sums.
  const bool from_samples_;
  std::optional<TemperatureLadder> ladder_;
  std::optional<Centering> centering_;
  std::optional<VarianceGradient> variance_gradient_;

  FloatPanels weight_velocity_;
  Buffer<float> visible_velocity_, hidden_velocity_, variance_velocity_;
  Buffer<float> activity_;  // a running mean of each hidden unit, for the sparsity target

  Phase data_, model_;
  Buffer<float> visible_gradient_, hidden_gradient_;
};

}  // namespace dbn
