#pragma once

#include <cmath>
#include <cstdint>

#include "units/visible_layer.h"

namespace dbn {

// The outputs wanted for a batch: a class for each row, or values as rows by outputs. An
// autoencoder has neither, since its targets are its inputs.
struct Targets {
  const std::int32_t* classes;
  const float* values;
  const float* weights;  // of the rows
};

// Whatever the type of an output unit, the gradient of -log p(target) with respect to its input is
// its mean less the target. Replaces the means by `weight` times that.
inline void mean_less_target(float* means, int count, const float* target, float weight) {
  for (int j = 0; j < count; ++j) means[j] = weight * (means[j] - target[j]);
}

// Half the squared error of a linear output. Returns the loss, and replaces the output by `weight`
// times its gradient.
inline double squared_error(float* output, int count, const float* target, float weight) {
  double loss = 0;
  for (int j = 0; j < count; ++j) loss += 0.5 * std::pow(output[j] - target[j], 2);
  mean_less_target(output, count, target, weight);
  return loss;
}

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
