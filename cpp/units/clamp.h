#pragma once

#include "runtime/matrix.h"

namespace dbn {

// Holds some visible units at known values while the others are sampled. Each method takes the
// values of some rows and units.
struct Clamp {
  void hold(Range rows, Range units, Tile values) const {
    for (int row = 0; row < values.rows; ++row) {
      const float* given = known.row(rows.begin + row) + units.begin;
      float* x = row_of(values, row);
      for (int i = 0; i < values.columns; ++i) x[i] = given[i] == given[i] ? given[i] : x[i];
    }
  }

  void add_means(Range rows, Range units, Tile values) {
    for (int row = 0; row < values.rows; ++row) {
      float *sums = means.row(rows.begin + row) + units.begin, *x = row_of(values, row);
      for (int i = 0; i < values.columns; ++i) sums[i] += weight * x[i];
    }
  }

  Matrix known;  // rows by units, with NaN for a free unit
  Matrix means;  // rows by units; each sweep adds `weight` times the units' means
  float weight;
};

}  // namespace dbn
