#include "rbm/contrastive_divergence.h"

namespace dbn {
namespace {

void add_hidden_means(const Phase& phase, int panel, float weight, float* sums) {
  const int rows = phase.visible.rows();
  kernels().add_column_sums(phase.hidden_means.tile(panel, {0, rows}), weight / float(rows), sums);
}

}  // namespace

ContrastiveDivergence::ContrastiveDivergence(Rbm& rbm, const LearningRule& rule)
    : rbm_(rbm),
      rule_(rule),
      weight_velocity_(rbm.weights.new_velocity()),
      visible_velocity_(rbm.visible_bias.size()),
      hidden_velocity_(rbm.hidden_bias.size()),
      activity_(rbm.hidden_bias.size()) {}

void ContrastiveDivergence::update(Team& team, const Rows& batch, std::uint32_t step, float rate) {
  const Draws draws{rule_.seed, rule_.layer, step};

  // The data phase: the batch on the visible units, and the hidden units' response.
  data_.visible.draw(team, batch, draws.data());
  rbm_.hidden_given_visible(team, data_.visible, draws.hidden(0), &data_.hidden_means, &hidden_);

  // The model phase: let the chain run free. Its last hidden layer is not sampled, since the means
  // give the same average with less noise.
  rbm_.gibbs(team, rule_.gibbs_steps, draws, hidden_, model_.visible);
  rbm_.hidden_given_visible(team, model_.visible, {}, &model_.hidden_means, nullptr);

  // Move every parameter along its data average less its model average. Biases do not decay.
  const MomentumStep bias_step{rate, rule_.momentum, 0};
  const int hidden_panels = panels_in(rbm_.hidden_units());
  const int visible_panels = panels_in(rbm_.visible_units());
  team.share(hidden_panels, [&](int panel) {
    if (rule_.sparsity_cost > 0) encourage_sparsity(panel, step == 0);
    update_hidden_bias(panel, bias_step);
  });
  team.share(visible_panels, [&](int panel) { update_visible_bias(panel, bias_step); });
  rbm_.weights.ascend(team, data_, model_, {rate, rule_.momentum, rule_.weight_decay},
                      weight_velocity_);
}

void ContrastiveDivergence::update_visible_bias(int panel, MomentumStep step) {
  float gradient[kPanel] = {};
  data_.visible.add_means(panel, +1, gradient);
  model_.visible.add_means(panel, -1, gradient);
  kernels().momentum_step(step, gradient, kPanel, &visible_velocity_[panel * kPanel],
                          &rbm_.visible_bias[panel * kPanel], 0, nullptr);
}

void ContrastiveDivergence::update_hidden_bias(int panel, MomentumStep step) {
  float gradient[kPanel] = {};
  add_hidden_means(data_, panel, +1, gradient);
  add_hidden_means(model_, panel, -1, gradient);
  kernels().momentum_step(step, gradient, kPanel, &hidden_velocity_[panel * kPanel],
                          &rbm_.hidden_bias[panel * kPanel], 0, nullptr);
}

// The cross-entropy between the target and a unit's recent activity q has the derivative
// q - target with respect to the unit's input (Hinton, 2010, section 11). Shifting the data phase's
// means by it applies that to the unit's bias and to its weights alike.
void ContrastiveDivergence::encourage_sparsity(int panel, bool first) {
  const float memory = first ? 0.0f : 0.9f;
  float* activity = &activity_[panel * kPanel];
  for (int j = 0; j < kPanel; ++j) activity[j] *= memory;
  add_hidden_means(data_, panel, 1 - memory, activity);
  const int units = block_of(rbm_.hidden_units(), kPanel, panel).size();
  for (int row = 0; row < data_.visible.rows(); ++row) {
    float* means = data_.hidden_means.at(panel, row);
    for (int j = 0; j < units; ++j) {
      means[j] += rule_.sparsity_cost * (rule_.sparsity_target - activity[j]);
    }
  }
}

}  // namespace dbn
