#pragma once

#include <cmath>
#include <cstdint>

namespace dbn {

// Cross-entropy of a softmax output against a class, with a share `smoothing` of the target spread
// evenly over all classes. Returns the loss, and replaces the probabilities by `weight` times its
// gradient with respect to the softmax's input, which is simply probability less target.
inline double cross_entropy(float* probabilities, int classes, std::int32_t label, float smoothing,
                            float weight) {
  double loss = 0;
  for (int c = 0; c < classes; ++c) {
    const float target = smoothing / float(classes) + (c == label ? 1 - smoothing : 0);
    if (target > 0) loss -= target * std::log(probabilities[c] + 1e-37f);
    probabilities[c] = weight * (probabilities[c] - target);
  }
  return loss;
}

}  // namespace dbn
