// A restricted Boltzmann machine: visible units v, hidden units h, and the energy
//
//     E(v, h) = -v.a - h.b - v W h,      p(v, h) = exp(-E(v, h)) / Z.
//
// No unit is connected to its own layer, so given one layer the other's units are independent.
// That makes both conditionals one matrix product each, and Gibbs sampling their alternation.
#pragma once

#include "rbm/connection.h"

namespace dbn {

// The sources of randomness in one step of sampling or learning.
struct Draws {
  std::uint32_t seed;
  std::uint32_t layer;
  std::uint32_t step;

  Noise data() const { return {seed, layer, step, 0}; }
  Noise hidden(int sweep) const { return {seed, layer, step, std::uint32_t(sweep) << 8 | 1}; }
  Noise visible(int sweep) const { return {seed, layer, step, std::uint32_t(sweep) << 8 | 2}; }
};

struct Rbm {
  Rbm(Team& team, Tile weights, const float* visible_bias, const float* hidden_bias);

  int visible_units() const { return weights.visible_units(); }
  int hidden_units() const { return weights.hidden_units(); }

  // p(h_j = 1 | v) = sigmoid(b_j + v.W_j). Leaves those means, a sample, or both; either
  // destination may be null.
  void hidden_given_visible(Team& team, States& visible, Noise noise, FloatPanels* means,
                            States* hidden) const;
  // Samples from p(v_i = 1 | h) = sigmoid(a_i + W_i.h).
  void visible_given_hidden(Team& team, States& hidden, Noise noise, States& visible) const;

  // Gibbs sampling: h -> v -> h -> ... -> v, ending on the `sweeps`-th visible sample.
  void gibbs(Team& team, int sweeps, Draws draws, States& hidden, States& visible) const;

  Connection weights;
  Buffer<float> visible_bias;  // a
  Buffer<float> hidden_bias;   // b
};

}  // namespace dbn
