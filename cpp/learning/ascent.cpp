#include "learning/ascent.h"

namespace dbn {

Ascent::Ascent(Rbm& rbm, const AscentRule& rule, AllReduce all_reduce, bool from_samples)
    : rbm_(rbm),
      rule_(rule),
      all_reduce_(std::move(all_reduce)),
      from_samples_(from_samples),
      sparsity_(rbm, rule.sparsity_target, rule.sparsity_cost),
      weight_velocity_(rbm.weights->new_velocity()),
      velocity_(rbm),
      gradient_(rbm) {
  if (rule.centering) centering_.emplace(rbm);
  if (rule.learn_variances && rbm.visible_layer.has_gaussian()) variances_.emplace(rbm);
}

void Ascent::step(Team& team, std::uint32_t step, float rate) {
  // da = <v>_data - <v>_model, and db = <h>_data - <h>_model.
  compute_bias_gradients(team, step);
  // W moves along <v h>_data - <v h>_model - decay W, with momentum.
  step_weights(team, {rate, rule_.momentum, rule_.weight_decay});
  // Centering, and the gradient of Gaussian units' variances, have terms that depend on dW.
  complete_bias_gradients(team);
  // a, b and the log variances move along their gradients, with momentum and without decay.
  step_biases(team, {rate, rule_.momentum, 0});
}

// Calls visible(panel) for each panel of visible units and hidden(panel) for each of hidden ones.
template <class Visible, class Hidden>
void Ascent::for_each_panel(Team& team, Visible visible, Hidden hidden) const {
  team.for_each_panel(rbm_.visible_units(), visible, rbm_.hidden_units(), hidden);
}

void Ascent::compute_bias_gradients(Team& team, std::uint32_t step) {
  const FloatPanels& h_data = rbm_.weights->hidden_means_by_row(team, data);
  const FloatPanels& h_model = rbm_.weights->hidden_means_by_row(team, model);
  const auto visible = [&](int panel) {
    float* da = gradient_.visible(panel);
    std::fill_n(da, kPanel, 0.0f);
    data.visible.add_means(panel, +1, da);
    if (centering_) centering_->track_visible(panel, da, step);
    model.visible.add_means(panel, -1, da);
  };
  const auto hidden = [&](int panel) {
    const Tile of_data = h_data.tile(panel, {0, data.visible.rows()});
    const Tile of_model = h_model.tile(panel, {0, model.visible.rows()});
    track_hidden_means(panel, of_data, step);
    const Bias& b = rbm_.hidden_layer.bias;
    float* db = gradient_.hidden(panel);
    std::fill_n(db, kPanel, 0.0f);
    b.add_gradient(of_data, data.visible.context, data.visible.context, +1, db);
    b.add_gradient(of_model, model.visible.context, data.visible.context, -1, db);
  };
  for_each_panel(team, visible, hidden);

  if (centering_) centering_->share_means(all_reduce_);
  if (centering_) rbm_.weights->tie(gradient_.visible());
  if (all_reduce_ && sparsity_.wanted())
    all_reduce_(sparsity_.activity.data(), sparsity_.activity.size());
}

// Centering and the sparsity target each keep a running mean of the data phase's hidden units.
void Ascent::track_hidden_means(int panel, Tile of_data, std::uint32_t step) {
  if (!centering_ && !sparsity_.wanted()) return;
  float means[kPanel] = {};
  kernels().add_column_sums(of_data, 1 / float(of_data.rows), means);
  if (centering_) centering_->track_hidden(panel, means, step);
  if (sparsity_.wanted()) sparsity_.pull_data(panel, means, step, data);
}

// The connection makes each piece of dW, shows it to `visit`, and applies it while it is in cache.
void Ascent::step_weights(Team& team, MomentumStep rule) {
  const auto visit = [&](const Connection::Piece& piece) {
    if (variances_) variances_->gather(piece);
    if (centering_) centering_->centre(piece, gradient_.visible(), gradient_.hidden());
  };
  rbm_.weights->ascend(
      team, {data, model, from_samples_, rule, weight_velocity_,
             variances_ || centering_ ? Connection::Visit(visit) : nullptr, all_reduce_});
}

void Ascent::complete_bias_gradients(Team& team) {
  const auto visible = [&](int panel) {
    if (centering_) centering_->correct_visible(panel, gradient_.visible(panel));
    if (variances_) variances_->compute(panel, data, model, gradient_.variance(panel));
  };
  const auto hidden = [&](int panel) {
    if (centering_) centering_->correct_hidden(panel, gradient_.hidden(panel));
  };
  if (variances_ || centering_) for_each_panel(team, visible, hidden);
  if (all_reduce_) all_reduce_(gradient_.values.data(), gradient_.values.size());
  rbm_.weights->tie(gradient_.visible());
  rbm_.weights->tie(gradient_.variance());
}

void Ascent::step_biases(Team& team, MomentumStep rule) {
  VisibleLayer& layer = rbm_.visible_layer;
  const auto move = [&](Buffer<float>& parameters, int panel, const float* gradient,
                        float* velocity) {
    kernels().momentum_step({rule, &parameters[panel * kPanel], velocity}, gradient, 1);
  };
  const auto visible = [&](int panel) {
    move(layer.bias.shared, panel, gradient_.visible(panel), velocity_.visible(panel));
    if (!variances_) return;
    move(layer.log_variance, panel, gradient_.variance(panel), velocity_.variance(panel));
    VarianceGradient::keep_in_range(&layer.log_variance[panel * kPanel]);
    layer.variances_changed(panel);
  };
  const auto hidden = [&](int panel) {
    sparsity_.pull_bias(panel, gradient_.hidden(panel));
    move(rbm_.hidden_layer.bias.shared, panel, gradient_.hidden(panel), velocity_.hidden(panel));
  };
  for_each_panel(team, visible, hidden);
}

void Ascent::list_state(CheckpointState& checkpoint) {
  rbm_.weights->list_state(checkpoint);
  checkpoint.add(rbm_.visible_layer.bias.shared, rbm_.visible_layer.log_variance,
                 rbm_.hidden_layer.bias.shared, weight_velocity_.memory(), velocity_.values,
                 sparsity_.activity);
  if (centering_) centering_->list_state(checkpoint);
}

void Ascent::resume(Team& team) {
  rbm_.weights->repack(team);
  for (int panel = 0; variances_ && panel < panels_in(rbm_.visible_units()); ++panel) {
    rbm_.visible_layer.variances_changed(panel);
  }
}

}  // namespace dbn
