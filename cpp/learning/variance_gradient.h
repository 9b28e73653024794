// The gradient for Gaussian units' log variances: the data's average, less the model's, of
//
//     -dE / d(log s^2) = ((v - a)^2 / 2 - v W h) / s^2.
//
// The difference in v W h is the sum of each weight times its own gradient, so it is gathered
// while the weights take their step.
#pragma once

#include "rbm/rbm.h"

namespace dbn {

class VarianceGradient {
 public:
  explicit VarianceGradient(const Rbm& rbm)
      : layer_(rbm.visible_layer),
        sites_(rbm.weights->sites()),
        alignment_(panels_in(rbm.hidden_units()), rbm.visible_units()) {}

  void gather(const Connection::Piece& piece) {
    kernels().row_dots(piece.gradient, piece.weights, kPanel, piece.units.size(),
                       alignment_.row(piece.panel) + piece.units.begin);
  }

  // Once every piece is gathered: writes the gradient for one panel of visible units.
  void compute(int panel, const Phase& data, const Phase& model, float* gradient) const {
    std::fill_n(gradient, kPanel, 0.0f);
    add_squared_distances(panel, data.visible, +0.5f, gradient);
    add_squared_distances(panel, model.visible, -0.5f, gradient);
    kernels().add_column_sums(alignment_.panel(panel, {0, alignment_.rows()}), -float(sites_),
                              gradient);
    for (int i = 0; i < kPanel; ++i) gradient[i] *= layer_.precision()[panel * kPanel + i];
  }

  // Data is standardised, and a column with few distinct values would drive its variance to zero.
  static void keep_in_range(float* log_variances) {
    for (int i = 0; i < kPanel; ++i)
      log_variances[i] = std::clamp(log_variances[i], -kLimit, kLimit);
  }

 private:
  static constexpr float kLimit = 3;

  void add_squared_distances(int panel, const States& states, float weight, float* sums) const {
    const float* a = layer_.bias.panel(panel);
    weight /= float(states.rows());
    for (int row = 0; row < states.rows(); ++row) {
      const float* v = states.real_values().row(row) + panel * kPanel;
      for (int i = 0; i < kPanel; ++i) sums[i] += weight * (v[i] - a[i]) * (v[i] - a[i]);
    }
  }

  const VisibleLayer& layer_;
  const int sites_;   // A filter's row stands for its tap at every site.
  Matrix alignment_;  // sum_j W_ij dW_ij, as panels of hidden units by visible units
};

}  // namespace dbn
