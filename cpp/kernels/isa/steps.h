// Optimiser steps. Each makes one pass over the parameters, since memory traffic is their cost.
#pragma once

#include "kernels/isa/packed.h"

namespace dbn {
namespace {

// Gradient ascent with momentum and weight decay, on one row. gradient_at(column) gives a vector of
// its gradient.
template <class GradientAt>
inline void move_row(const Moved& rows, int row, Largest& largest, GradientAt gradient_at) {
  const auto advance = [&](int column) {
    const int i = row * kPanel + column;
    Floats w = load(rows.parameters + i);
    Floats change = rows.rule.rate * (gradient_at(column) - rows.rule.decay * w);
    if (rows.rule.momentum != 0) {
      change += rows.rule.momentum * load(rows.velocity + i);
      store(rows.velocity + i, change);
    }
    w += change;
    store(rows.parameters + i, w);
    largest.include(w);
    return w * rows.scale;
  };
#pragma GCC unroll 8
  for (int column = 0; column < kPackedWords; column += kLanes) {
    const Floats low = advance(column), high = advance(column + kPackedWords);
    if (rows.packed) store(rows.packed + row * kPackedWords + column, rounded_pair(low, high));
  }
}

// Moves `count` rows, and returns the largest magnitude of their new parameters.
float momentum_step(const Moved& moved, const float* gradient, int count) {
  const Moved rows = moved;
  Largest largest;
  for (int row = 0; row < count; ++row) {
    move_row(rows, row, largest,
             [&](int column) { return load(gradient + row * kPanel + column); });
  }
  return largest.value();
}

// Does the same where each row's gradient is `scale` times the sum of a list of packed rows. The
// core makes those sums while it waits for the parameters to arrive.
float momentum_step_by_lists(const Moved& moved, const std::uint32_t* packed, Lists lists,
                             float scale) {
  const Moved rows = moved;
  Largest largest;
  for_each_listed_sum(packed, lists, [&](int row, const Ints* totals) {
    move_row(rows, row, largest, [&](int column) {
      return __builtin_convertvector(totals[column / kLanes], Floats) * scale;
    });
  });
  return largest.value();
}

// Descent by Adam (Kingma and Ba, 2015) with decoupled weight decay (Loshchilov and Hutter, 2019).
// It works on whole vectors, in which the gradient's padding must be zero. Without a pull, the
// anchors are not read.
void adam_step(AdamStep step, Tile gradient, float* first, float* second, float* parameters,
               const float* anchors) {
  for (int row = 0; row < gradient.rows; ++row) {
    for (int column = 0; column < gradient.columns; column += kLanes) {
      const int i = row * kPanel + column;
      Floats g = load(row_of(gradient, row) + column);
      if (step.pull > 0) g += step.pull * (load(parameters + i) - load(anchors + i));
      const Floats m = step.beta1 * load(first + i) + (1 - step.beta1) * g;
      const Floats v = step.beta2 * load(second + i) + (1 - step.beta2) * g * g;
      store(first + i, m);
      store(second + i, v);
      const Floats spread = square_root(v) * step.second_correction + step.epsilon;
      store(parameters + i, load(parameters + i) * step.shrink - step.rate * m / spread);
    }
  }
}

}  // namespace
}  // namespace dbn
