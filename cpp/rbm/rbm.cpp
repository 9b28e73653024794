#include "rbm/rbm.h"

#include "units/pooling.h"

namespace dbn {
namespace {

void linear_given_visible(Team& team, const Rbm& rbm, States& visible, Noise noise,
                          FloatPanels* means, States* hidden) {
  Matrix* states = hidden ? &hidden->hold_values(visible.rows(), rbm.hidden_units()) : nullptr;
  rbm.hidden_preactivation(team, visible, [&](const Preactivation& preactivation) {
    const int first = preactivation.panel * kPanel;
    const int units = block_of(rbm.hidden_units(), kPanel, preactivation.panel).size();
    Noise own = noise;
    own.layer |= std::uint32_t(preactivation.panel)
                 << 14;  // `normals` always starts from the first panel
    for (int row = preactivation.rows.begin; row < preactivation.rows.end; ++row) {
      const float* x = preactivation.values.data +
                       (row - preactivation.rows.begin) * preactivation.values.stride;
      alignas(64) float mean[kPanel] = {}, normal[kPanel];
      for (int j = 0; j < units; ++j) mean[j] = x[j] + rbm.hidden_bias[first + j];
      if (means) std::copy_n(mean, kPanel, means->at(preactivation.panel, row));
      if (!states) continue;
      kernels().normals(own, row, 1, normal);
      for (int j = 0; j < units; ++j) mean[j] += normal[j];
      std::copy_n(mean, kPanel, states->row(row) + first);
    }
  });
}

}  // namespace

Rbm::Rbm(VisibleLayer visible, std::unique_ptr<Connection> connection, const float* hidden_bias)
    : visible_layer(std::move(visible)),
      weights(std::move(connection)),
      hidden_bias(padded_bias(hidden_bias, hidden_units())) {}

void Rbm::hidden_given_visible(Team& team, States& visible, Noise noise, FloatPanels* means,
                               States* hidden, Tempering* tempering) const {
  const int count = visible.rows() * weights->sites(), group = weights->pool_size();
  if (means) means->reshape(count, hidden_units());
  if (linear_hidden) return linear_given_visible(team, *this, visible, noise, means, hidden);
  BitPanels* bits = hidden ? &hidden->hold_bits(count, hidden_units()) : nullptr;
  hidden_preactivation(team, visible, [&](const Preactivation& preactivation) {
    const auto [panel, rows, values] = preactivation;
    const float* bias = &hidden_bias[panel * kPanel];
    alignas(64) float scratch[Preactivation::kMostRows * kPanel];
    Tile p = means ? means->tile(panel, rows) : Tile{scratch, kPanel, rows.size(), kPanel};
    if (tempering) tempering->temper_hidden(preactivation, p);
    if (group > 1) {
      pooled_means(values, group, bias, p);
    } else {
      kernels().sigmoid(tempering ? p : values, bias, p);
    }
    if (!bits) return;
    std::uint64_t* on = bits->at(panel, rows.begin);
    if (group > 1) {
      kernels().draw_one_of(columns_of(p, {0, values.columns}), group, noise, rows.begin / group,
                            panel, on);
    } else {
      kernels().draw_bits(p, noise, rows.begin, panel, on);
    }
    if (tempering) tempering->note_hidden(preactivation, on);
  });
}

void Rbm::visible_given_hidden(Team& team, States& hidden, Noise noise, States& visible,
                               const Tempering* tempering, Clamp* clamp) const {
  const int count = hidden.rows() / weights->sites();
  const auto down = [&](const Connection::Receiver& receive) {
    weights->down(team, hidden, [&](const Preactivation& preactivation) {
      if (tempering) tempering->temper_visible(preactivation);
      receive(preactivation);
    });
  };
  if (visible_layer.all_binary() && !clamp) {
    // Independent units can be sampled piece by piece, while each piece is in cache.
    BitPanels& bits = visible.hold_bits(count, visible_units());
    return down([&](const Preactivation& preactivation) {
      const auto [panel, rows, values] = preactivation;
      kernels().sigmoid(values, &visible_layer.bias[panel * kPanel], values);
      kernels().draw_bits(values, noise, rows.begin, panel, bits.at(panel, rows.begin));
    });
  }
  down(collect_in(visible.hold_values(count, visible_units())));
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

void Rbm::hidden_preactivation(Team& team, States& visible,
                               const Connection::Receiver& receive) const {
  thread_local States scratch;
  weights->up(
      team, visible_layer.signal(team, visible, scratch), [&](const Preactivation& preactivation) {
        if (visible_layer
                .has_counts()) {  // the bias counts once for each word; the receiver adds one
          const int units = block_of(hidden_units(), kPanel, preactivation.panel).size();
          const float* bias = &hidden_bias[preactivation.panel * kPanel];
          for (int row = 0; row < preactivation.rows.size(); ++row) {
            float* values = preactivation.values.data + row * preactivation.values.stride;
            const float more = visible.length(preactivation.rows.begin + row) - 1;
            for (int j = 0; j < units; ++j) values[j] += more * bias[j];
          }
        }
        receive(preactivation);
      });
}

}  // namespace dbn
