// A restricted Boltzmann machine: visible units v, hidden units h, and the energy
//
//     E(v, h) = -v.a - h.b - v W h,      p(v, h) = exp(-E(v, h)) / Z.
//
// That is for binary units. Each other type, in units/, changes only the terms of its own layer.
// No unit is connected to its own layer, so given one layer the other's units are independent.
// That makes both conditionals one matrix product each, and Gibbs sampling their alternation.
#pragma once

#include "rbm/tempering.h"
#include "weights/connection.h"

namespace dbn {

// Names the random numbers for each use within one step of sampling or learning.
struct Draws {
  std::uint32_t seed;
  std::uint32_t layer;
  std::uint32_t step;
  bool same_in_every_row = false;
  int first_row = 0;

  Noise data() const { return noise(0, kDataUse); }
  Noise hidden(int sweep) const { return noise(sweep, kHiddenUse); }
  Noise visible(int sweep) const { return noise(sweep, kVisibleUse); }
  Noise swaps() const { return noise(0, kSwapUse); }
  Noise noise(int sweep, Use use) const {
    return {seed, layer, step, std::uint32_t(sweep) << 8 | use, same_in_every_row, first_row};
  }
};

struct Rbm {
  Rbm(VisibleLayer visible, std::unique_ptr<Connection> weights, const std::string& hidden_type,
      const float* hidden_bias);

  int visible_units() const { return weights->visible_units(); }
  int hidden_units() const { return weights->hidden_units(); }

  // Computes p(h | v), which for binary units is p(h_j = 1 | v) = sigmoid(b_j + v.W_j). Leaves its
  // means in `means` and a sample in `hidden`, as rows by hidden units. Either may be null.
  void hidden_given_visible(Team& team, States& visible, Noise noise, FloatPanels* means,
                            States* hidden, Tempering* tempering = nullptr) const;
  // Samples from p(v | h), which for binary units is p(v_i = 1 | h) = sigmoid(a_i + W_i.h). Each
  // row keeps the context that `visible` holds for it, such as a document's length.
  void visible_given_hidden(Team& team, States& hidden, Noise noise, States& visible,
                            const Tempering* tempering = nullptr, Clamp* clamp = nullptr) const;

  // Gibbs sampling: start -> v -> h -> ... -> v, ending on the `sweeps`-th visible sample.
  // `start` is a hidden state, and may be `hidden` itself.
  void gibbs(Team& team, int sweeps, Draws draws, States& start, States& hidden, States& visible,
             Tempering* tempering = nullptr) const;

  // These hand over v W, or W h, piece by piece, with each row's shift of the bias added.
  void hidden_preactivation(Team& team, States& visible, const Receiver& receive) const;
  void visible_preactivation(Team& team, States& hidden, const Context& context,
                             const Receiver& receive) const;

  VisibleLayer visible_layer;           // with the bias a
  std::unique_ptr<Connection> weights;  // W, visible units by hidden units
  HiddenLayer hidden_layer;             // with the bias b
};

}  // namespace dbn
