// Adversarial training (Goodfellow et al., 2015; Miyato et al., 2018). Each row is moved a short
// way in the direction that most changes the network's answer, and must still get the same answer:
// its label, or else what the network said before the move. The second needs no labels, and pushes
// the borders between classes out of the places where rows are dense.
//
// The direction is found by backpropagation to the inputs. It starts from a gradient at the
// outputs, whose scale does not matter.
#pragma once

#include <cmath>

#include "runtime/matrix.h"

namespace dbn {

struct Adversary {
  float step = 0;         // the length of a move; 0 for none
  float consistency = 0;  // the weight of the unlabelled rows' mean loss, beside the labelled ones'
  float growth = 0;       // the step grows from 0 to its full length over so many updates
  std::vector<float> shares;  // that the classes should have among the unlabelled rows, if known
};

// Replaces a row's logits by the gradient of the log-odds against its own class. That points the
// way that the cross-entropy's does, but does not vanish where the network is sure.
inline void against_class(float* logits, int classes, int own) {
  logits[own] = -INFINITY;
  const float most = *std::max_element(logits, logits + classes);
  float sum = 0;
  for (int c = 0; c < classes; ++c) sum += logits[c] = std::exp(logits[c] - most);
  for (int c = 0; c < classes; ++c) logits[c] /= sum;
  logits[own] = -1;
}

// A row without a target may as well err in any direction. Writes one at random.
inline void in_any_direction(float* outputs, int count, Noise noise, int row) {
  kernels().normals(noise, row, 0, panels_in(count), outputs);
  std::fill(outputs + count, outputs + padded(count), 0.0f);
}

// With few labels, one class tends to swallow its neighbour's whole cluster. So each class's
// probabilities are multiplied by the share that it should have over the share that it has in these
// rows (Berthelot et al., 2020). That changes only the answers that are in doubt.
inline void keep_shares(Tile probabilities, const std::vector<float>& shares) {
  const int rows = probabilities.rows, classes = probabilities.columns;
  std::vector<float> factors(classes, 1);  // A row more on both sides steadies a rare class.
  for (int row = 0; row < rows; ++row) {
    for (int c = 0; c < classes; ++c) factors[c] += row_of(probabilities, row)[c];
  }
  for (int c = 0; c < classes; ++c) factors[c] = (shares[c] * float(rows) + 1) / factors[c];
  for (int row = 0; row < rows; ++row) {
    float *values = row_of(probabilities, row), sum = 0;
    for (int c = 0; c < classes; ++c) sum += values[c] *= factors[c];
    for (int c = 0; c < classes; ++c) values[c] /= sum;
  }
}

// Moves a row by `length` along its gradient, if it has one.
inline void move_along(const float* gradient, int count, float length, float* row) {
  const double norm = std::sqrt(dot(gradient, gradient, count));
  const float factor = norm > 1e-30 ? float(length / norm) : 0;
  for (int i = 0; i < count; ++i) row[i] += factor * gradient[i];
}

}  // namespace dbn
