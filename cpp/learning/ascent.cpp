#include "learning/ascent.h"

namespace dbn {
namespace {

// Data is standardised. A column with few distinct values would drive its variance to zero.
constexpr float kLeastLogVariance = -3;
constexpr float kMostLogVariance = 3;

// Calls visible(panel) for each panel of visible units and hidden(panel) for each of hidden ones.
template <class Visible, class Hidden>
void for_each_panel(Team& team, const Rbm& rbm, Visible visible, Hidden hidden) {
  const int panels[] = {panels_in(rbm.visible_units()), panels_in(rbm.hidden_units())};
  // Interleaved, so that a thread's part of the loop is the panels that it has just computed.
  const int tasks = std::max(panels[0], panels[1]);
  team.parallel_for(tasks, [&](int task) {
    if (const Range part = part_of(panels[0], tasks, task); part.size()) visible(part.begin);
    if (const Range part = part_of(panels[1], tasks, task); part.size()) hidden(part.begin);
  });
}

void average_over_sites(Team& team, const Rbm& rbm, Phase& phase) {
  const int sites = rbm.weights->sites(), units = rbm.hidden_units();
  phase.over_sites.reshape(phase.visible.rows(), units);
  team.parallel_for(phase.visible.rows(), [&](int row) {
    for (int panel = 0; panel < panels_in(units); ++panel) {
      const Tile means = phase.hidden_means.tile(panel, {row * sites, (row + 1) * sites});
      fill(phase.over_sites.tile(panel, {row, row + 1}), 0);
      kernels().add_column_sums(columns_of(means, {0, block_of(units, kPanel, panel).size()}),
                                1 / float(sites), phase.over_sites.at(panel, row));
    }
  });
}

}  // namespace

Ascent::Ascent(Rbm& rbm, const AscentRule& rule, AllReduce all_reduce, bool from_samples)
    : rbm_(rbm),
      rule_(rule),
      all_reduce_(std::move(all_reduce)),
      from_samples_(from_samples),
      weight_velocity_(rbm.weights->new_velocity()),
      visible_velocity_(rbm.visible_layer.bias.shared.size()),
      hidden_velocity_(rbm.hidden_layer.bias.shared.size()),
      variance_velocity_(rbm.visible_layer.bias.shared.size()),
      activity_(rbm.hidden_layer.bias.shared.size()),
      bias_gradients_(2 * rbm.visible_layer.bias.shared.size() +
                      rbm.hidden_layer.bias.shared.size()),
      visible_gradient_(bias_gradients_.data()),
      variance_gradient_(visible_gradient_ + rbm.visible_layer.bias.shared.size()),
      hidden_gradient_(variance_gradient_ + rbm.visible_layer.bias.shared.size()) {
  if (rule.centering) centering_.emplace(rbm);
  if (rule.learn_variances && rbm.visible_layer.has_gaussian()) variances_.emplace(rbm);
}

// Moves every parameter along its data average less its model average. Only weights decay.
void Ascent::step(Team& team, std::uint32_t step, float rate) {
  if (rbm_.weights->sites() > 1) {
    for (Phase* phase : {&data, &model}) average_over_sites(team, rbm_, *phase);
  }
  for_each_panel(
      team, rbm_, [&](int panel) { compare_visible(panel, step); },
      [&](int panel) { compare_hidden(panel, step); });
  // Processes that centred on means of their own would miss whatever sets their rows apart.
  if (all_reduce_ && centering_) centering_->share_means(all_reduce_);
  if (centering_) {
    centering_->tie();
    rbm_.weights->tie(visible_gradient_);
  }
  if (all_reduce_ && rule_.sparsity_cost > 0) all_reduce_(activity_.data(), activity_.size());
  const auto visit = [&](const Connection::Piece& piece) {
    if (variances_) variances_->gather(piece);
    if (centering_) centering_->centre(piece, visible_gradient_, hidden_gradient_);
  };
  rbm_.weights->ascend(team, {data,
                              model,
                              from_samples_,
                              {rate, rule_.momentum, rule_.weight_decay},
                              weight_velocity_,
                              visit,
                              all_reduce_});
  if (variances_ || centering_) {
    for_each_panel(
        team, rbm_, [&](int panel) { complete_visible(panel); },
        [&](int panel) {
          if (centering_) centering_->correct_hidden(panel, &hidden_gradient_[panel * kPanel]);
        });
  }
  if (all_reduce_) all_reduce_(bias_gradients_.data(), bias_gradients_.size());
  rbm_.weights->tie(visible_gradient_);
  rbm_.weights->tie(variance_gradient_);
  const MomentumStep undecayed{rate, rule_.momentum, 0};
  for_each_panel(
      team, rbm_, [&](int panel) { step_visible(panel, undecayed); },
      [&](int panel) { step_hidden(panel, undecayed); });
}

// <v>_data - <v>_model
void Ascent::compare_visible(int panel, std::uint32_t step) {
  float* gradient = &visible_gradient_[panel * kPanel];
  std::fill_n(gradient, kPanel, 0.0f);
  data.visible.add_means(panel, +1, gradient);
  if (centering_) centering_->track_visible(panel, gradient, step);
  model.visible.add_means(panel, -1, gradient);
}

// <h>_data - <h>_model
void Ascent::compare_hidden(int panel, std::uint32_t step) {
  float means[kPanel] = {};
  if (centering_ || rule_.sparsity_cost > 0) add_hidden_means(data, panel, +1, means);
  if (centering_) centering_->track_hidden(panel, means, step);
  if (rule_.sparsity_cost > 0) encourage_sparsity(panel, means, step);

  float* gradient = &hidden_gradient_[panel * kPanel];
  std::fill_n(gradient, kPanel, 0.0f);
  const bool counts = rbm_.visible_layer.has_counts();
  const auto add = counts ? &Ascent::add_means_by_length : &Ascent::add_hidden_means;
  (this->*add)(data, panel, +1, gradient);
  (this->*add)(model, panel, -1, gradient);
}

// What moves the hidden biases: a row of means for each row of the batch.
FloatPanels& Ascent::row_means(Phase& phase) const {
  return rbm_.weights->sites() > 1 ? phase.over_sites : phase.hidden_means;
}

void Ascent::add_hidden_means(Phase& phase, int panel, float weight, float* sums) const {
  const int rows = phase.visible.rows();
  kernels().add_column_sums(row_means(phase).tile(panel, {0, rows}), weight / float(rows), sums);
}

// Where the bias counts once for each of D words, its gradient is <D h>. Dividing by the data's
// <D^2> makes a step move the units' input as far as it does in other layers.
void Ascent::add_means_by_length(Phase& phase, int panel, float weight, float* sums) const {
  const std::vector<float>& lengths = phase.visible.context.lengths;
  const float* given = data.visible.context.lengths.data();
  weight *= float(data.visible.rows()) / float(phase.visible.rows());
  weight /= float(std::max(1.0, dot(given, given, data.visible.rows())));
  for (int row = 0; row < phase.visible.rows(); ++row) {
    kernels().add_column_sums(phase.hidden_means.tile(panel, {row, row + 1}), weight * lengths[row],
                              sums);
  }
}

// The cross-entropy between the target and a unit's recent activity q has the derivative
// q - target with respect to the unit's input (Hinton, 2010, section 11). Shifting the data phase's
// means by it applies that to the unit's bias and to its weights alike.
void Ascent::encourage_sparsity(int panel, const float* means, std::uint32_t step) {
  float* activity = &activity_[panel * kPanel];
  for (int j = 0; j < kPanel; ++j) activity[j] += (step ? 0.1f : 1) * (means[j] - activity[j]);
  if (rbm_.weights->sites() > 1) return;
  for (int row = 0; row < data.visible.rows(); ++row)
    add_pull(panel, data.hidden_means.at(panel, row));
}

void Ascent::add_pull(int panel, float* values) const {
  const int units = block_of(rbm_.hidden_units(), kPanel, panel).size();
  for (int j = 0; j < units; ++j) {
    values[j] += rule_.sparsity_cost * (rule_.sparsity_target - activity_[panel * kPanel + j]);
  }
}

// Adds the terms that had to wait for the weights' gradient.
void Ascent::complete_visible(int panel) {
  const int first = panel * kPanel;
  if (centering_) centering_->correct_visible(panel, &visible_gradient_[first]);
  if (!variances_) return;
  std::fill_n(&variance_gradient_[first], kPanel, 0.0f);
  variances_->add(panel, data, model, &variance_gradient_[first]);
}

void Ascent::step_visible(int panel, MomentumStep step) {
  VisibleLayer& layer = rbm_.visible_layer;
  const int first = panel * kPanel;
  kernels().momentum_step(step, &visible_gradient_[first], kPanel, &visible_velocity_[first],
                          &layer.bias.shared[first], 0, nullptr);
  if (!variances_) return;
  float* values = &layer.log_variance[first];
  kernels().momentum_step(step, &variance_gradient_[first], kPanel, &variance_velocity_[first],
                          values, 0, nullptr);
  for (int i = 0; i < kPanel; ++i) {
    values[i] = std::clamp(values[i], kLeastLogVariance, kMostLogVariance);
  }
  layer.variances_changed(panel);
}

void Ascent::step_hidden(int panel, MomentumStep step) {
  const int first = panel * kPanel;
  // A filter feels the sparsity target through its bias alone, as in Lee et al. (2009).
  if (rbm_.weights->sites() > 1) add_pull(panel, &hidden_gradient_[first]);
  kernels().momentum_step(step, &hidden_gradient_[first], kPanel, &hidden_velocity_[first],
                          &rbm_.hidden_layer.bias.shared[first], 0, nullptr);
}

void Ascent::list_state(CheckpointState& checkpoint) {
  rbm_.weights->list_state(checkpoint);
  for (Buffer<float>* values : {&rbm_.visible_layer.bias.shared, &rbm_.visible_layer.log_variance,
                                &rbm_.hidden_layer.bias.shared, &weight_velocity_.memory(),
                                &visible_velocity_, &variance_velocity_, &hidden_velocity_}) {
    checkpoint.add(*values);
  }
  checkpoint.add(activity_);
  if (centering_) centering_->list_state(checkpoint);
}

void Ascent::resume(Team& team) {
  rbm_.weights->repack(team);
  for (int panel = 0; variances_ && panel < panels_in(rbm_.visible_units()); ++panel) {
    rbm_.visible_layer.variances_changed(panel);
  }
}

}  // namespace dbn
