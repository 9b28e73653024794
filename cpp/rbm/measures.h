// What an RBM says about given rows. Nothing is sampled, the float32 weights are used, and sums
// over units are float64. Each function fills one row or entry of its output per input row.
#pragma once

#include "rbm/rbm.h"

namespace dbn {

// p(h = 1 | v)
void hidden_means(Team& team, const Rbm& rbm, const Rows& visible, Tile out);

// p(v = 1 | h)
void visible_means(Team& team, const Rbm& rbm, const Rows& hidden, Tile out);

// F(v) = -log sum_h exp(-E(v, h)) = -v.a - sum_j log(1 + exp(b_j + v.W_j))
void free_energy(Team& team, const Rbm& rbm, const Rows& visible, double* out);

// How far p(v | h) is from `visible`, by cross-entropy and by squared error.
void reconstruction_errors(Team& team, const Rbm& rbm, const Rows& hidden, const Rows& visible,
                           double* cross_entropy, double* squared_error);

}  // namespace dbn
