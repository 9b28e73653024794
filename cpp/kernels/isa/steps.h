// Optimiser steps. Each makes one pass over the parameters, since memory traffic is their cost.
#pragma once

#include "kernels/isa/packed.h"

namespace dbn {
namespace {

// Gradient ascent with momentum and weight decay. Unless `packed` is null it receives the new
// parameters times `scale`. Returns their largest magnitude.
float momentum_step(MomentumStep step, const float* gradient, int count, float* velocity,
                    float* parameters, float scale, std::uint32_t* packed) {
  Largest largest;
  const auto advance = [&](int i) {
    Floats w = load(parameters + i);
    Floats change = step.rate * (load(gradient + i) - step.decay * w);
    if (step.momentum != 0) {
      change += step.momentum * load(velocity + i);
      store(velocity + i, change);
    }
    w += change;
    store(parameters + i, w);
    largest.include(w);
    return w;
  };
  for (int start = 0; start < count; start += kPanel) {
    for (int column = 0; column < kPackedWords; column += kLanes) {
      const Floats low = advance(start + column), high = advance(start + column + kPackedWords);
      if (packed) store(packed + start / 2 + column, pack_pair(low, high, scale));
    }
  }
  return largest.value();
}

// Descent by Adam (Kingma and Ba, 2015) with decoupled weight decay (Loshchilov and Hutter, 2019).
void adam_step(AdamStep step, const float* gradient, int count, float* first, float* second,
               float* parameters) {
  for (int i = 0; i < count; i += kLanes) {
    const Floats g = load(gradient + i);
    const Floats m = step.beta1 * load(first + i) + (1 - step.beta1) * g;
    const Floats v = step.beta2 * load(second + i) + (1 - step.beta2) * g * g;
    store(first + i, m);
    store(second + i, v);
    const Floats change = step.rate * m / (square_root(v) * step.second_correction + step.epsilon);
    store(parameters + i, load(parameters + i) * step.shrink - change);
  }
}

}  // namespace
}  // namespace dbn
