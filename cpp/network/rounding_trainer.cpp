#include "network/rounding_trainer.h"

namespace dbn {

RoundingTrainer::RoundingTrainer(Team& team, Layer& layer) : LayerTrainer(layer) {
  weight_columns_.reshape(layer.width, layer.fan_in, panels_in(layer.fan_in));
  weight_rows_.reshape(layer.fan_in, layer.width, panels_in(layer.width));
  weights_changed(team);
}

// Each square of the gradient is applied while it is in cache. The whole exists only when it must
// be averaged with other processes' in between.
void RoundingTrainer::descend(Team& team, AdamStep step, const AllReduce& all_reduce) {
  start_gradient(team);
  if (all_reduce) {
    FloatPanels& whole = whole_gradient_;
    whole.reshape(layer_.fan_in + 1, layer_.width);
    owners(team).for_each_square(team, [&](Range inputs, int panel) {
      differentiate(inputs, panel, whole.at(panel, inputs.begin), whole.at(panel, layer_.fan_in));
    });
    all_reduce(whole.memory().data(), whole.memory().size());
    owners(team).for_each_square(team, [&](Range inputs, int panel) {
      apply(step, inputs, panel, whole.at(panel, inputs.begin), whole.at(panel, layer_.fan_in));
    });
  } else {
    owners(team).for_each_square(team, [&](Range inputs, int panel) {
      alignas(64) float of_weights[kPanel * kPanel], of_bias[kPanel];
      differentiate(inputs, panel, of_weights, of_bias);
      apply(step, inputs, panel, of_weights, of_bias);
    });
  }
  settle_roundings(team);
}

// The biases of a panel go with its first square.
void RoundingTrainer::differentiate(Range inputs, int panel, float* of_weights,
                                    float* of_bias) const {
  Sums sums{{of_weights, kPanel, inputs.size(), layer_.columns_in(panel).size()}};
  sums.upcoming[0] = layer_.parameters.at(panel, inputs.begin);
  sums.upcoming[1] = first_moment_.at(panel, inputs.begin);
  sums.upcoming[2] = second_moment_.at(panel, inputs.begin);
  weight_gradient(inputs, panel, sums);
  if (inputs.begin > 0) return;
  std::fill_n(of_bias, kPanel, 0.0f);
  add_bias_gradient(panel, of_bias);
}

void RoundingTrainer::apply(AdamStep step, Range inputs, int panel, float* of_weights,
                            float* of_bias) {
  move(step, inputs, panel, of_weights);
  measure(inputs, panel);
  if (inputs.begin == 0) move_biases(step, panel, of_bias);
}

void RoundingTrainer::measure(Range inputs, int panel) {
  const Tile square = layer_.piece(inputs, panel);
  weight_columns_.measure_columns(square, panel * kPanel, inputs.begin / kPanel);
  weight_rows_.measure_rows(square, inputs.begin, panel);
}

void RoundingTrainer::settle_roundings(Team& team) {
  team.for_each_panel(
      layer_.width, [&](int panel) { weight_columns_.settle(fine_, panel); }, layer_.fan_in,
      [&](int panel) { weight_rows_.settle(coarse_, panel); });
}

void RoundingTrainer::weights_changed(Team& team) {
  owners(team).for_each_square(team, [&](Range inputs, int panel) { measure(inputs, panel); });
  settle_roundings(team);
}

int RoundingTrainer::round_weights(Range inputs, int panel, WordTile out) const {
  fine_.round_columns(layer_.piece(inputs, panel), weight_columns_.of_columns(panel * kPanel),
                      Side::kRight, kNoDither, out);
  return words_for(fine_, inputs.size());
}

int RoundingTrainer::round_transposed_weights(Range inputs, int panel, WordTile out) const {
  const Tile square = layer_.piece(inputs, panel);
  coarse_.round_transposed(square, weight_rows_.of_rows(inputs.begin), out);
  return words_for(coarse_, square.columns);
}

}  // namespace dbn
