#include "rbm/rbm.h"

namespace dbn {

Rbm::Rbm(Team& team, VisibleLayer visible, Tile weights, const float* hidden_bias)
    : visible_layer(std::move(visible)),
      weights(team, weights),
      hidden_bias(padded_bias(hidden_bias, weights.columns)) {}

void Rbm::hidden_given_visible(Team& team, States& visible, Noise noise, FloatPanels* means,
                               States* hidden) const {
  if (means) means->reshape(visible.rows(), hidden_units());
  BitPanels* bits = hidden ? &hidden->hold_bits(visible.rows(), hidden_units()) : nullptr;
  hidden_drive(team, visible, [&](const Drive& drive) {
    const auto [panel, rows, values] = drive;
    const Tile probabilities = means ? means->tile(panel, rows) : values;
    kernels().sigmoid(values, &hidden_bias[panel * kPanel], probabilities);
    if (!bits) return;
    kernels().draw_bits(probabilities, noise, rows.begin, panel, bits->at(panel, rows.begin));
  });
}

void Rbm::visible_given_hidden(Team& team, States& hidden, Noise noise, States& visible) const {
  if (visible_layer.all_binary()) {
    // Independent units can be sampled piece by piece, while each piece is in cache.
    BitPanels& bits = visible.hold_bits(hidden.rows(), visible_units());
    return weights.down(team, hidden, [&](const Drive& drive) {
      const auto [panel, rows, values] = drive;
      kernels().sigmoid(values, &visible_layer.bias[panel * kPanel], values);
      kernels().draw_bits(values, noise, rows.begin, panel, bits.at(panel, rows.begin));
    });
  }
  weights.down(team, hidden, collect_in(visible.hold_values(hidden.rows(), visible_units())));
  visible_layer.sample(team, noise, visible);
}

void Rbm::gibbs(Team& team, int sweeps, Draws draws, States& start, States& hidden,
                States& visible) const {
  visible_given_hidden(team, start, draws.visible(0), visible);
  for (int sweep = 1; sweep < sweeps; ++sweep) {
    hidden_given_visible(team, visible, draws.hidden(sweep), nullptr, &hidden);
    visible_given_hidden(team, hidden, draws.visible(sweep), visible);
  }
}

void Rbm::hidden_drive(Team& team, States& visible, const Connection::Receiver& receive) const {
  thread_local States scratch;
  weights.up(team, visible_layer.signal(team, visible, scratch), [&](const Drive& drive) {
    if (visible_layer.has_counts()) {  // the bias counts once for each word; the receiver adds one
      const int units = block_of(hidden_units(), kPanel, drive.panel).size();
      const float* bias = &hidden_bias[drive.panel * kPanel];
      for (int row = 0; row < drive.rows.size(); ++row) {
        float* values = drive.values.data + row * drive.values.stride;
        const float more = visible.length(drive.rows.begin + row) - 1;
        for (int j = 0; j < units; ++j) values[j] += more * bias[j];
      }
    }
    receive(drive);
  });
}

}  // namespace dbn
