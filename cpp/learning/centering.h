// The centering trick (Montavon and Mueller, 2012; Melchior, Fischer and Wiskott, 2016).
//
// With units that are on half the time, most of <v h> is the product of their means, and learning
// spends itself on making weights imitate biases. Writing the energy in v - m and h - n, for
// running means m and n, removes that part. It is the same model, so the parameters stay as they
// are and only the gradient changes:
//
//     dW' = dW - m db - da n,      da' = da - dW' n,      db' = db - m dW'.
#pragma once

#include "rbm/rbm.h"

namespace dbn {

class Centering {
 public:
  explicit Centering(const Rbm& rbm)
      : rbm_(rbm),
        visible_(padded(rbm.visible_units())),
        signal_(visible_),
        hidden_(padded(rbm.hidden_units())),
        by_visible_(panels_in(rbm.hidden_units()), rbm.visible_units()),
        by_hidden_(panels_in(rbm.weights->fan_in()), rbm.hidden_units()) {}

  // These move a panel of the running means towards the means of a batch of data.
  void track_visible(int panel, const float* means, std::uint32_t step) {
    if (rbm_.visible_layer.has_counts()) return;  // their mean depends on the document's length
    track(panel, means, step, visible_);
    for (int i = panel * kPanel; i < (panel + 1) * kPanel; ++i) {
      signal_[i] = visible_[i] * rbm_.visible_layer.precision()[i];
    }
  }
  void track_hidden(int panel, const float* means, std::uint32_t step) {
    track(panel, means, step, hidden_);
  }

  // Call once every panel is tracked. Units that share a bias share a mean, and so do processes,
  // which would otherwise miss whatever sets their rows apart.
  void share_means(const AllReduce& all_reduce) {
    for (Buffer<float>* means : {&visible_, &signal_, &hidden_}) {
      if (all_reduce) all_reduce(means->data(), means->size());
      if (means != &hidden_) rbm_.weights->tie(means->data());
    }
  }

  // Turns a piece of dW into dW', given all of da and db.
  void centre(const Connection::Piece& piece, const float* da, const float* db) {
    const int i = piece.units.begin, j = piece.panel * kPanel;
    kernels().subtract_outer_products(piece.gradient, piece.units.size(), &visible_[i], db + j,
                                      da + i, &hidden_[j]);
    kernels().row_dots(piece.gradient, &hidden_[j], 0, piece.units.size(),
                       by_visible_.row(piece.panel) + i);
    kernels().add_weighted_rows(piece.gradient, piece.units.size(), &signal_[i],
                                by_hidden_.row(i / kPanel) + j);
  }

  // Once every piece is centred, these turn a panel of da into da', and of db into db'.
  // A filter's row stands for its tap at every site.
  void correct_visible(int panel, float* da) {
    subtract_sums(by_visible_, panel, float(rbm_.weights->sites()), da);
  }
  void correct_hidden(int panel, float* db) { subtract_sums(by_hidden_, panel, 1, db); }

  void list_state(CheckpointState& checkpoint) { checkpoint.add(visible_, hidden_); }

 private:
  static void track(int panel, const float* means, std::uint32_t step, Buffer<float>& running) {
    const float share = std::max(0.01f, 1 / (float(step) + 1));
    float* values = &running[panel * kPanel];
    for (int i = 0; i < kPanel; ++i) values[i] += share * (means[i] - values[i]);
  }

  static void subtract_sums(Matrix& parts, int panel, float weight, float* gradient) {
    kernels().add_column_sums(parts.panel(panel, {0, parts.rows()}), -weight, gradient);
    for (int row = 0; row < parts.rows(); ++row) {
      std::fill_n(parts.row(row) + panel * kPanel, kPanel, 0.0f);
    }
  }

  const Rbm& rbm_;
  Buffer<float> visible_, signal_, hidden_;  // m, m as the hidden units see it, and n
  Matrix by_visible_, by_hidden_;            // each piece's share of dW' n and of m dW'
};

}  // namespace dbn
