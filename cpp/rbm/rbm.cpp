#include "rbm/rbm.h"

namespace dbn {
namespace {

// The units that pad the last panel get a bias that keeps them off.
Buffer<float> padded_bias(const float* bias, int units) {
  Buffer<float> values(padded(units), -1e4f);
  std::copy_n(bias, units, values.begin());
  return values;
}

}  // namespace

Rbm::Rbm(Team& team, Tile weights, const float* visible_bias, const float* hidden_bias)
    : weights(team, weights),
      visible_bias(padded_bias(visible_bias, weights.rows)),
      hidden_bias(padded_bias(hidden_bias, weights.columns)) {}

void Rbm::hidden_given_visible(Team& team, States& visible, Noise noise, FloatPanels* means,
                               States* hidden) const {
  if (means) means->reshape(visible.rows(), hidden_units());
  BitPanels* bits = hidden ? &hidden->hold_bits(visible.rows(), hidden_units()) : nullptr;
  weights.up(team, visible, [&](const Drive& drive) {
    const auto [panel, rows, values] = drive;
    const Tile probabilities = means ? means->tile(panel, rows) : values;
    kernels().sigmoid(values, &hidden_bias[panel * kPanel], probabilities);
    if (!bits) return;
    kernels().draw_bits(probabilities, noise, rows.begin, panel, bits->at(panel, rows.begin));
  });
}

void Rbm::visible_given_hidden(Team& team, States& hidden, Noise noise, States& visible) const {
  BitPanels& bits = visible.hold_bits(hidden.rows(), visible_units());
  weights.down(team, hidden, [&](const Drive& drive) {
    const auto [panel, rows, values] = drive;
    kernels().sigmoid(values, &visible_bias[panel * kPanel], values);
    kernels().draw_bits(values, noise, rows.begin, panel, bits.at(panel, rows.begin));
  });
}

void Rbm::gibbs(Team& team, int sweeps, Draws draws, States& hidden, States& visible) const {
  visible_given_hidden(team, hidden, draws.visible(0), visible);
  for (int sweep = 1; sweep < sweeps; ++sweep) {
    hidden_given_visible(team, visible, draws.hidden(sweep), nullptr, &hidden);
    visible_given_hidden(team, hidden, draws.visible(sweep), visible);
  }
}

}  // namespace dbn
