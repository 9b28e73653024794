// The step that every learning rule here takes: towards one phase's averages, away from another's.
//
//     dW_ij = <v_i h_j>_data - <v_i h_j>_model,
//
// and likewise for the biases with v_i or h_j alone. For a Gaussian unit that is its gradient times
// its variance. Stepping along it unchanged keeps the step's size right as the variance shrinks.
#pragma once

#include <optional>

#include "learning/centering.h"
#include "learning/variance_gradient.h"

namespace dbn {

struct AscentRule {
  float momentum;
  float weight_decay;
  float sparsity_target;
  float sparsity_cost;  // zero turns the target off
  bool centering;
  bool learn_variances;
};

class Ascent {
 public:
  // With `from_samples`, real-valued visible units meet hidden samples instead of their means.
  Ascent(Rbm& rbm, const AscentRule& rule, AllReduce all_reduce, bool from_samples = false);

  // Update number `step` of the run, once the caller has filled both phases.
  void step(Team& team, std::uint32_t step, float rate);

  // For checkpoints. The memory is loaded into a learner made as the first one was, and then
  // `resume` is called.
  void list_state(CheckpointState& checkpoint);
  void resume(Team& team);

  Phase data, model;

 private:
  void compare_visible(int panel, std::uint32_t step);
  void compare_hidden(int panel, std::uint32_t step);
  FloatPanels& row_means(Phase& phase) const;
  void add_hidden_means(Phase& phase, int panel, float weight, float* sums) const;
  void add_means_by_length(Phase& phase, int panel, float weight, float* sums) const;
  void encourage_sparsity(int panel, const float* means, std::uint32_t step);
  void add_pull(int panel, float* values) const;
  void complete_visible(int panel);
  void step_visible(int panel, MomentumStep step);
  void step_hidden(int panel, MomentumStep step);

  Rbm& rbm_;
  const AscentRule rule_;
  const AllReduce all_reduce_;
  const bool from_samples_;
  std::optional<Centering> centering_;
  std::optional<VarianceGradient> variances_;

  FloatPanels weight_velocity_;
  Buffer<float> visible_velocity_, hidden_velocity_, variance_velocity_;
  Buffer<float> activity_;        // a running mean of each hidden unit, for the sparsity target
  Buffer<float> bias_gradients_;  // the next three, side by side so that one call averages them
  float *const visible_gradient_, *const variance_gradient_, *const hidden_gradient_;
};

}  // namespace dbn
