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
      : shared(padded(units), -1e4f), per_word(per_word), units_(units) {
    std::copy_n(values, units, shared.begin());
  }

  const float* panel(int index) const { return &shared[index * kPanel]; }

  // Adds each row's shift to its weighted input.
  void add_shift(const Context& context, const Preactivation& x) const {
    if (!per_word) return;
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
    return (per_word ? length : 1) * dbn::dot(states, shared.data(), units_);
  }

  Buffer<float> shared;
  const bool per_word;

 private:
  const int units_;
};

}  // namespace dbn
