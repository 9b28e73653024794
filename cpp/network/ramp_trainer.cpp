#include "network/ramp_trainer.h"

#include <cmath>

namespace dbn {
namespace {

constexpr int kRowsPerTask = 64;  // Their sums for one panel stay in the first-level cache.
// Ramps can fit noise that a straight line cannot, so their decay and penalty are so much stronger.
constexpr float kRampCaution = 2;

}  // namespace

RampTrainer::RampTrainer(Layer& layer, const float& gain_penalty, bool drops_inputs)
    : LayerTrainer(layer),
      ramps_(*layer.ramps),
      gain_penalty_(gain_penalty),
      drops_inputs_(drops_inputs),
      gradients_(layer.fan_in + 1, layer.width),
      gains_start_(gradients_.memory().size()),
      gain_moments_(2 * layer.gains.size()) {
  gradients_.memory().resize(gains_start_ + layer.gains.size());
}

void RampTrainer::prepare(Range rows, Matrix& input) {
  ramps_.locate(input.tile(rows), rows.begin, places_);
  fill(input.tile(rows), 1);
}

void RampTrainer::forward(Team& team, const Matrix& input, Matrix& output, const Finish& finish) {
  team.for_each_block(input.rows(), kRowsPerTask, [&](Range rows) {
    for (int column = 0; drops_inputs_ && column < ramps_.columns(); ++column) {
      const Lookups found = ramps_.lookups(places_, column, rows);
      for (int i = 0; i < found.count; ++i) {
        const float factor = input.row(rows.begin + i)[column];
        found.lower[i] *= factor;
        if (found.upper) found.upper[i] *= factor;
      }
    }
    for (int panel = 0; panel < panels_in(layer_.width); ++panel) {
      layer_.look_up(places_, rows, panel, output.tile(rows, layer_.columns_in(panel)));
      finish(rows, layer_.columns_in(panel));
    }
  });
}

void RampTrainer::backward(Team& team, const Matrix& gradient, Matrix* below,
                           const Finish& finish) {
  gradient_ = &gradient;
  if (!below) return;
  team.for_each_block(gradient.rows(), kRowsPerTask, [&](Range rows) {
    fill(below->tile(rows), 0);
    for (int column = 0; column < ramps_.columns(); ++column) {
      const ColumnUnits units = layer_.units_of(column);
      if (!units.knots) continue;
      for (int panel = 0; panel < panels_in(layer_.width); ++panel) {
        kernels().add_slopes(layer_.table_of(column, panel), units.knots,
                             ramps_.lookups(places_, column, rows), gradient.panel(panel, rows),
                             below->tile(rows, {column, column + 1}));
      }
    }
    finish(rows, {0, ramps_.columns()});
  });
}

// Each column's gradient is applied while it is in cache, unless it must first be averaged with
// other processes'.
void RampTrainer::descend(Team& team, AdamStep step, const AllReduce& all_reduce) {
  const int panels = panels_in(layer_.width);
  for (int panel = 0; panel < panels; ++panel) {
    float* of_bias = gradients_.at(panel, layer_.fan_in);
    std::fill_n(of_bias, kPanel, 0.0f);
    kernels().add_column_sums(columns_of(gradient_->tile(), layer_.columns_in(panel)), 1, of_bias);
  }
  team.parallel_for(ramps_.columns(), [&](int column) {
    differentiate(column);
    if (!all_reduce) apply(step, column);
  });
  if (all_reduce) {
    all_reduce(gradients_.memory().data(), gradients_.memory().size());
    team.parallel_for(ramps_.columns(), [&](int column) { apply(step, column); });
  }
  for (int panel = 0; panel < panels; ++panel) {
    move_biases(step, panel, gradients_.at(panel, layer_.fan_in));
  }
}

void RampTrainer::differentiate(int column) {
  thread_local Buffer<float> space;
  const int first_unit = ramps_.units_of(column).begin;
  const std::size_t size = std::size_t(ramps_.rows_of(column).size()) * kPanel;
  const Range rows{0, gradient_->rows()};
  float *of_table = at_least(space, size), *of_gains = gain_gradient(column);
  std::fill_n(of_gains, 2, 0.0f);
  for (int panel = 0; panel < panels_in(layer_.width); ++panel) {
    std::fill_n(of_table, size, 0.0f);
    kernels().add_to_table(gradient_->panel(panel, rows), ramps_.lookups(places_, column, rows),
                           of_table);
    kernels().untabulate(layer_.units_of(column), layer_.parameters.at(panel, first_unit), of_table,
                         gradients_.at(panel, first_unit), of_gains);
  }
}

void RampTrainer::apply(AdamStep step, int column) {
  const bool has_ramps = layer_.units_of(column).knots;
  const Range all = ramps_.units_of(column), ramps{has_ramps ? all.begin + 1 : all.end, all.end};
  AdamStep cautious = step;
  cautious.shrink = std::pow(step.shrink, kRampCaution);
  for (int panel = 0; panel < panels_in(layer_.width); ++panel) {
    move(step, {all.begin, ramps.begin}, panel, gradients_.at(panel, all.begin));
    move(cautious, ramps, panel, gradients_.at(panel, ramps.begin));
  }
  for (int index = 2 * column; index < 2 * column + 2; ++index) {
    float &gain = layer_.gains[index], &first = gain_moments_[2 * index];
    float& second = gain_moments_[2 * index + 1];
    const float penalty = gain_penalty_ * (has_ramps && index % 2 ? kRampCaution : 1);
    const float gradient = gain_gradient(0)[index] + penalty;
    first += (1 - step.beta1) * (gradient - first);
    second += (1 - step.beta2) * (gradient * gradient - second);
    const float spread = std::sqrt(second) * step.second_correction + step.epsilon;
    gain = std::max(0.0f, gain - step.rate * first / spread);
  }
  layer_.tabulate(column);
}

void RampTrainer::list_state(CheckpointState& checkpoint) {
  LayerTrainer::list_state(checkpoint);
  checkpoint.add(layer_.gains, gain_moments_);
}

}  // namespace dbn
