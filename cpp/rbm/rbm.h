// A restricted Boltzmann machine: visible units v, hidden units h, and the energy
//
//     E(v, h) = -v.a - h.b - v W h,      p(v, h) = exp(-E(v, h)) / Z.
//
// That is for binary visible units; units/ has the other types, which change only the terms in v.
// No unit is connected to its own layer, so given one layer the other's units are independent.
// That makes both conditionals one matrix product each, and Gibbs sampling their alternation.
#pragma once

#include "rbm/tempering.h"
#include "units/visible_layer.h"
#include "weights/connection.h"

namespace dbn {

// The sources of randomness in one step of sampling or learning.
struct Draws {
  std::uint32_t seed;
  std::uint32_t layer;
  std::uint32_t step;
  bool same_in_every_row = false;

  Noise data() const { return noise(0, kDataUse); }
  Noise hidden(int sweep) const { return noise(sweep, kHiddenUse); }
  Noise visible(int sweep) const { return noise(sweep, kVisibleUse); }
  Noise swaps() const { return noise(0, kSwapUse); }
  Noise noise(int sweep, Use use) const {
    return {seed, layer, step, std::uint32_t(sweep) << 8 | use, same_in_every_row};
  }
};

struct Rbm {
  Rbm(VisibleLayer visible, std::unique_ptr<Connection> weights, const float* hidden_bias);

  int visible_units() const { return weights->visible_units(); }
  int hidden_units() const { return weights->hidden_units(); }

  // p(h_j = 1 | v) = sigmoid(b_j + v.W_j), unless units are pooled (pooling.h). Leaves those
  // means, a sample, or both; either destination may be null.
  void hidden_given_visible(Team& team, States& visible, Noise noise, FloatPanels* means,
                            States* hidden, Tempering* tempering = nullptr) const;
  // Samples from p(v | h), which for binary units is p(v_i = 1 | h) = sigmoid(a_i + W_i.h).
  // Documents keep the lengths that `visible` holds.
  void visible_given_hidden(Team& team, States& hidden, Noise noise, States& visible,
                            const Tempering* tempering = nullptr, Clamp* clamp = nullptr) const;

  // Gibbs sampling: start -> v -> h -> ... -> v, ending on the `sweeps`-th visible sample.
  // `start` is a hidden state, and may be `hidden` itself.
  void gibbs(Team& team, int sweeps, Draws draws, States& start, States& hidden, States& visible,
             Tempering* tempering = nullptr) const;

  // The hidden units' input, less their bias, piece by piece.
  void hidden_preactivation(Team& team, States& visible, const Connection::Receiver& receive) const;

  VisibleLayer visible_layer;
  std::unique_ptr<Connection> weights;
  Buffer<float> hidden_bias;  // b
  // For a code layer: h ~ N(b + v W, 1), whose energy has h.h / 2 more. It has no tempering.
  bool linear_hidden = false;
};

}  // namespace dbn
