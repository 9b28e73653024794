// Ways for the tests to reach single kernels and products. The product does not call them.
#include "bindings/arrays.h"
#include "network/backpropagation.h"

namespace dbn::bindings {
namespace {

// Returns rows of zeros and ones as bits.
States binary_states(Team& team, const Rows& rows) {
  States states;
  states.draw(team, rows, {});
  return states;
}

Array<std::uint32_t> random_words(std::array<std::uint32_t, 4> noise, std::uint32_t row,
                                  int panel) {
  Array<std::uint32_t> words(kPackedWords);
  kernels().random_words({noise[0], noise[1], noise[2], noise[3]}, int(row), panel,
                         words.mutable_data());
  return words;
}

Array<float> preactivation(const Rbm& rbm, const HeldRows& held, bool upward, int threads) {
  const Rows& rows = held.of_width(upward ? rbm.visible_units() : rbm.hidden_units());
  Matrix result(rows.count, upward ? rbm.hidden_units() : rbm.visible_units());
  in_team(threads, [&](Team& team) {
    States states = binary_states(team, rows);
    const auto product = upward ? &Connection::up : &Connection::down;
    (*dense(rbm).weights.*product)(team, states,
                                   [&](const Preactivation& x) { x.copy_to(result.tile()); });
  });
  return to_array(result.tile());
}

// Adds the weight gradient of two given batches of binary visible states to the weights.
void ascend(Rbm& rbm, const HeldRows& data, const HeldRows& model, int threads) {
  const Rows rows[] = {data.of_width(rbm.visible_units()), model.of_width(rbm.visible_units())};
  in_team(threads, [&](Team& team) {
    Phase phases[2];
    for (int i = 0; i < 2; ++i) {
      phases[i].visible = binary_states(team, rows[i]);
      rbm.hidden_given_visible(team, phases[i].visible, {}, &phases[i].hidden_means, nullptr);
    }
    FloatPanels velocity = rbm.weights->new_velocity();
    rbm.weights->ascend(team, {phases[0], phases[1], false, {1, 0, 0}, velocity, {}, {}});
  });
}

// Returns the visible states after some Gibbs sweeps from each row, or after none a sample of it.
Array<float> gibbs(const Rbm& rbm, const HeldRows& held, int sweeps, std::uint32_t seed,
                   int threads) {
  const Rows& rows = held.of_width(rbm.visible_units());
  const Draws draws{seed, 0, 0};
  States visible, hidden;
  in_team(threads, [&](Team& team) {
    rbm.visible_layer.observe(team, rows, draws.data(), visible);
    if (sweeps > 0) {
      rbm.hidden_given_visible(team, visible, draws.hidden(0), nullptr, &hidden);
      rbm.gibbs(team, sweeps, draws, hidden, hidden, visible);
    }
  });
  return to_array(visible);
}

Array<float> mean_gradient(const Backpropagation& learner, std::size_t layer) {
  require(layer < learner.network().layers.size(), "no such layer");
  const Layer& trained = learner.network().layers[layer];
  const Array<float> gradient = new_matrix(trained.fan_in + 1, trained.width);
  learner.trainer(int(layer)).mean_gradient().copy_to(tile_of(gradient));
  return gradient;
}

}  // namespace

void bind_probes(py::module_ module) {
  module.def("random_words", &random_words);
  module.def("preactivation", &preactivation);
  module.def("ascend", &ascend);
  module.def("gibbs", &gibbs);
  module.def("mean_gradient", &mean_gradient);
}

}  // namespace dbn::bindings
