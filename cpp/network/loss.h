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

// Half the squared error of a linear output. Returns the loss, and replaces the output by `weight`
// times its gradient, which is output less target.
inline double squared_error(float* output, int count, const float* target, float weight) {
  double loss = 0;
  for (int j = 0; j < count; ++j) {
    const float error = output[j] - target[j];
    loss += 0.5 * error * error;
    output[j] = weight * error;
  }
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

// -log p(v) where the output is the input of these units. For every type of unit, the gradient is
// again mean less target. Returns the loss, and replaces the output by `weight` times that.
inline double negative_log_likelihood(const VisibleLayer& units, float* output, const float* v,
                                      float weight) {
  const double loss = units.negative_log_likelihood_and_mean(output, v);
  for (int i = 0; i < units.units(); ++i) output[i] = weight * (output[i] - v[i]);
  return loss;
}

}  // namespace dbn
