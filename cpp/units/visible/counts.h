#pragma once

#include "units/visible/visible_units.h"

namespace dbn {

// Word counts, as a replicated softmax (Salakhutdinov and Hinton, 2009): one softmax over the
// vocabulary, drawn once for each word of the document. The hidden biases are multiplied by that
// length too (units/bias.h), so that they keep pace with the words' input.
struct CountUnits : VisibleUnits {
  using VisibleUnits::VisibleUnits;

  void mean(Tile x, Conditions given, double* log_partitions) const override {
    for (int row = 0; row < x.rows; ++row) {
      const double log_total = kernels().softmax(row_of(x, row), x.columns, given.lengths[row]);
      if (log_partitions) log_partitions[row] += given.lengths[row] * log_total;
    }
  }

  void sample(Tile means, Conditions given, Noise noise) const override {
    thread_local Buffer<float> uniforms, scratch;
    noise.purpose |= 1 << 6;  // A document may need any number of draws, so they have their own.
    for (int row = 0; row < means.rows; ++row) {
      const int words = int(given.lengths[row]);
      kernels().uniforms(noise, row, 0, panels_in(words), at_least(uniforms, padded(words)));
      kernels().draw_counts(row_of(means, row), means.columns, uniforms.data(), words,
                            at_least(scratch, padded(means.columns)));
    }
  }

  bool discrete() const override { return false; }
};

}  // namespace dbn
