#include "rbm/rbm.h"

namespace dbn {
namespace {

void linear_given_visible(Team& team, const Rbm& rbm, States& visible, Noise noise,
                          FloatPanels* means, States* hidden) {
  Matrix* states = hidden ? &hidden->hold_values(visible.rows(), rbm.hidden_units()) : nullptr;
  rbm.hidden_drive(team, visible, [&](const Drive& drive) {
    const int first = drive.panel * kPanel;
    const int units = block_of(rbm.hidden_units(), kPanel, drive.panel).size();
    Noise own = noise;
    own.layer |= std::uint32_t(drive.panel) << 14;  // `normals` always starts from the first panel
    for (int row = drive.rows.begin; row < drive.rows.end; ++row) {
      const float* x = drive.values.data + (row - drive.rows.begin) * drive.values.stride;
      alignas(64) float mean[kPanel] = {}, normal[kPanel];
      for (int j = 0; j < units; ++j) mean[j] = x[j] + rbm.hidden_bias[first + j];
      if (means) std::copy_n(mean, kPanel, means->at(drive.panel, row));
      if (!states) continue;
      kernels().normals(own, row, 1, normal);
      for (int j = 0; j < units; ++j) mean[j] += normal[j];
      std::copy_n(mean, kPanel, states->row(row) + first);
    }
  });
}

}  // namespace

Rbm::Rbm(Team& team, VisibleLayer visible, Tile weights, const float* hidden_bias)
    : visible_layer(std::move(visible)),
      weights(team, weights),
      hidden_bias(padded_bias(hidden_bias, weights.columns)) {}

void Rbm::hidden_given_visible(Team& team, States& visible, Noise noise, FloatPanels* means,
                               States* hidden, Tempering* tempering) const {
  if (means) means->reshape(visible.rows(), hidden_units());
  if (linear_hidden) return linear_given_visible(team, *this, visible, noise, means, hidden);
  BitPanels* bits = hidden ? &hidden->hold_bits(visible.rows(), hidden_units()) : nullptr;
  hidden_drive(team, visible, [&](const Drive& drive) {
    const auto [panel, rows, values] = drive;
    alignas(64) float scratch[Drive::kMostRows * kPanel];
    const Tile p = means ? means->tile(panel, rows) : Tile{scratch, kPanel, rows.size(), kPanel};
    if (tempering) tempering->temper_hidden(drive, p);
    kernels().sigmoid(tempering ? p : values, &hidden_bias[panel * kPanel], p);
    if (!bits) return;
    kernels().draw_bits(p, noise, rows.begin, panel, bits->at(panel, rows.begin));
    if (tempering) tempering->note_hidden(drive, bits->at(panel, rows.begin));
  });
}

void Rbm::visible_given_hidden(Team& team, States& hidden, Noise noise, States& visible,
                               const Tempering* tempering, Clamp* clamp) const {
  const auto down = [&](const Connection::Receiver& receive) {
    weights.down(team, hidden, [&](const Drive& drive) {
      if (tempering) tempering->temper_visible(drive);
      receive(drive);
    });
  };
  if (visible_layer.all_binary() && !clamp) {
    // Independent units can be sampled piece by piece, while each piece is in cache.
    BitPanels& bits = visible.hold_bits(hidden.rows(), visible_units());
    return down([&](const Drive& drive) {
      const auto [panel, rows, values] = drive;
      kernels().sigmoid(values, &visible_layer.bias[panel * kPanel], values);
      kernels().draw_bits(values, noise, rows.begin, panel, bits.at(panel, rows.begin));
    });
  }
  down(collect_in(visible.hold_values(hidden.rows(), visible_units())));
  visible_layer.sample(team, noise, visible, clamp);
}

void Rbm::gibbs(Team& team, int sweeps, Draws draws, States& start, States& hidden, States& visible,
                Tempering* tempering) const {
  visible_given_hidden(team, start, draws.visible(0), visible, tempering);
  for (int sweep = 1; sweep < sweeps; ++sweep) {
    hidden_given_visible(team, visible, draws.hidden(sweep), nullptr, &hidden, tempering);
    visible_given_hidden(team, hidden, draws.visible(sweep), visible, tempering);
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
