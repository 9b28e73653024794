// What an RBM says about given rows. Nothing is sampled, the float32 weights are used, and sums
// over units are float64. Each function fills one row or entry of its output per input row.
// A convolution has a hidden row for each site of each visible row.
#pragma once

#include "rbm/rbm.h"

namespace dbn {

// Writes E[h | v], as rows by hidden units.
void hidden_means(Team& team, const Rbm& rbm, const Rows& visible, Tile out);

// Writes E[v | h], as rows by visible units. Counts are those of a document of one word.
void visible_means(Team& team, const Rbm& rbm, const Rows& hidden, Tile out);

// F(v) = -log sum_h exp(-E(v, h)). For binary units that is
// -v.a - sum_j log(1 + exp(b_j + v.W_j))
void free_energy(Team& team, const Rbm& rbm, const Rows& visible, double* out);

// F(h) = -log sum_v exp(-E(v, h)), for documents of this length.
void hidden_free_energy(Team& team, const Rbm& rbm, const Rows& hidden, float length, double* out);

// Measures how far p(v | h) is from `visible`, by cross-entropy (minus the log of the probability,
// or of the density) and by the squared error of its mean.
void reconstruction_errors(Team& team, const Rbm& rbm, const Rows& hidden, const Rows& visible,
                           double* cross_entropy, double* squared_error);

}  // namespace dbn
