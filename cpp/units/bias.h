// A layer's bias, which may differ from one row of a batch to the next:
//
//     bias(row) = shared + shift(the row's context).
//
// The shift is added to the weighted input as soon as that is computed. The units add the shared
// part themselves, in the pass that applies their nonlinearity, so a layer without a shift pays
// nothing. Today the one shift is that of word counts, whose hidden bias counts once for each word.
#pragma once

#include "units/states.h"

namespace dbn {

class Bias {
 public:
  // The units that pad the last panel get a bias that keeps binary units off.
  Bias(const float* values, int units, bool per_word = false)
      : shared(padded(units), -1e4f), units_(units), per_word_(per_word) {
    std::copy_n(values, units, shared.begin());
  }

  const float* panel(int index) const { return &shared[index * kPanel]; }

  // Adds each row's shift to its weighted input.
  void add_shift(const Context& context, const Preactivation& x) const {
    if (!per_word_) return;
    const int units = block_of(units_, kPanel, x.panel).size();
    const float* bias = panel(x.panel);
    for (int row = 0; row < x.rows.size(); ++row) {
      const float further_words = context.length(x.rows.begin + row) - 1;
      for (int j = 0; j < units; ++j)
        x.values.data[row * x.values.stride + j] += further_words * bias[j];
    }
  }

  // Returns states . bias(row), for one row of states that belongs to a document of this length.
  double dot(const float* states, float length) const {
    return (per_word_ ? length : 1) * dbn::dot(states, shared.data(), units_);
  }

  // Adds `sign` times one phase's term of the shared bias's gradient to `sums`. `means` is rows by
  // a panel of units, and the term is their mean <h>. Where the bias counts once for each of D
  // words the term is <D h>. Dividing that by the data's <D^2> makes a step move the units' input
  // as far as it does in other layers.
  void add_gradient(Tile means, const Context& own, const Context& data, float sign,
                    float* sums) const {
    if (!per_word_) return kernels().add_column_sums(means, sign / float(means.rows), sums);
    const int data_rows = int(data.lengths.size());
    float weight = sign * (float(data_rows) / float(means.rows));
    weight /= float(std::max(1.0, dbn::dot(data.lengths.data(), data.lengths.data(), data_rows)));
    for (int row = 0; row < means.rows; ++row) {
      kernels().add_column_sums(rows_of(means, {row, row + 1}), weight * own.length(row), sums);
    }
  }

  Buffer<float> shared;

 private:
  const int units_;
  const bool per_word_;
};

}  // namespace dbn
