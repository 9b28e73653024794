// The step that every learning rule here takes: towards one phase's averages, away from another's.
//
//     dW_ij = <v_i h_j>_data - <v_i h_j>_model,
//
// and likewise for the biases with v_i or h_j alone. For a Gaussian unit that is its gradient times
// its variance. Stepping along it unchanged keeps the step's size right as the variance shrinks.
#pragma once

#include <optional>

#include "learning/centering.h"
#include "learning/sparsity.h"
#include "learning/variance_gradient.h"

namespace dbn {

struct AscentRule {
  float momentum;
  float weight_decay;
  float sparsity_target;
  float sparsity_cost;  // Zero turns the target off.
  bool centering;
  bool learn_variances;
};

class Ascent {
 public:
  // With `from_samples`, real-valued visible units meet hidden samples instead of their means.
  Ascent(Rbm& rbm, const AscentRule& rule, AllReduce all_reduce, bool from_samples = false);

  // Makes update number `step` of the run. The caller has filled both phases.
  void step(Team& team, std::uint32_t step, float rate);

  // To resume, load the listed memory into a learner made as the first one was, and call `resume`.
  void list_state(CheckpointState& checkpoint);
  void resume(Team& team);

  Phase data, model;

 private:
  // One value for each visible bias, log variance and hidden bias, in a single array.
  struct PerUnit {
    explicit PerUnit(const Rbm& rbm)
        : width(padded(rbm.visible_units())), values(2 * width + padded(rbm.hidden_units())) {}
    float* visible(int panel = 0) { return &values[panel * kPanel]; }
    float* variance(int panel = 0) { return visible(panel) + width; }
    float* hidden(int panel = 0) { return visible(panel) + 2 * width; }
    const int width;
    Buffer<float> values;
  };

  void compute_bias_gradients(Team& team, std::uint32_t step);
  void step_weights(Team& team, MomentumStep rule);
  void complete_bias_gradients(Team& team);
  void step_biases(Team& team, MomentumStep rule);
  void track_hidden_means(int panel, Tile of_data, std::uint32_t step);
  template <class Visible, class Hidden>
  void for_each_panel(Team& team, Visible visible, Hidden hidden) const;

  Rbm& rbm_;
  const AscentRule rule_;
  const AllReduce all_reduce_;
  const bool from_samples_;
  Sparsity sparsity_;
  std::optional<Centering> centering_;
  std::optional<VarianceGradient> variances_;

  FloatPanels weight_velocity_;
  PerUnit velocity_, gradient_;
};

}  // namespace dbn
