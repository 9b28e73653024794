#include "rbm/rbm.h"

namespace dbn {

Rbm::Rbm(VisibleLayer visible, std::unique_ptr<Connection> connection,
         const std::string& hidden_type, const float* hidden_bias)
    : visible_layer(std::move(visible)),
      weights(std::move(connection)),
      hidden_layer(hidden_type, hidden_units(), weights->pool_size(),
                   Bias(hidden_bias, hidden_units(), visible_layer.has_counts())) {}

void Rbm::hidden_given_visible(Team& team, States& visible, Noise noise, FloatPanels* means,
                               States* hidden, Tempering* tempering) const {
  const int rows = visible.rows() * weights->sites();
  if (means) means->reshape(rows, hidden_units());
  if (hidden) hidden_layer.hold(rows, *hidden);
  hidden_preactivation(team, visible, [&](const Preactivation& x) {
    alignas(64) float scratch[Preactivation::kMostRows * kPanel];
    const Tile out =
        means ? means->tile(x.panel, x.rows) : Tile{scratch, kPanel, x.rows.size(), kPanel};
    hidden_layer.respond(tempering ? tempering->temper_hidden(x, out) : x, out, noise, hidden);
    if (tempering && hidden) tempering->note_hidden(x, *hidden);
  });
}

void Rbm::visible_given_hidden(Team& team, States& hidden, Noise noise, States& visible,
                               const Tempering* tempering, Clamp* clamp) const {
  const int rows = hidden.rows() / weights->sites();
  // Binary units are independent, so each piece of them is sampled while it is in cache. Other
  // types need whole rows.
  const bool by_pieces = visible_layer.all_binary() && !clamp;
  Matrix* whole = by_pieces ? nullptr : &visible.hold_values(rows, visible_units());
  if (by_pieces) visible.hold_bits(rows, visible_units());
  visible_preactivation(team, hidden, visible.context, [&](const Preactivation& x) {
    if (tempering) tempering->temper_visible(x);
    by_pieces ? visible_layer.sample_bits(x, noise, visible) : x.copy_to(whole->tile());
  });
  if (!by_pieces) visible_layer.sample(team, noise, visible, clamp);
}

void Rbm::gibbs(Team& team, int sweeps, Draws draws, States& start, States& hidden, States& visible,
                Tempering* tempering) const {
  visible_given_hidden(team, start, draws.visible(0), visible, tempering);
  for (int sweep = 1; sweep < sweeps; ++sweep) {
    hidden_given_visible(team, visible, draws.hidden(sweep), nullptr, &hidden, tempering);
    visible_given_hidden(team, hidden, draws.visible(sweep), visible, tempering);
  }
}

void Rbm::hidden_preactivation(Team& team, States& visible, const Receiver& receive) const {
  thread_local States scratch;
  weights->up(team, visible_layer.signal(team, visible, scratch), [&](const Preactivation& x) {
    hidden_layer.bias.add_shift(visible.context, x);
    receive(x);
  });
}

void Rbm::visible_preactivation(Team& team, States& hidden, const Context& context,
                                const Receiver& receive) const {
  weights->down(team, hidden, [&](const Preactivation& x) {
    visible_layer.bias.add_shift(context, x);
    receive(x);
  });
}

}  // namespace dbn
