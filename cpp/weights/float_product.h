#pragma once

#include "runtime/matrix.h"

namespace dbn {

// Writes 0, step, 2 step and so on: the offsets by which a plain matrix passes for a Gathered one.
inline void space_evenly(std::ptrdiff_t* offsets, int count, std::ptrdiff_t step) {
  for (int i = 0; i < count; ++i) offsets[i] = i * step;
}

// A left factor, whose entry (r, c) is data[r * row_step + c * column_step].
struct Strided {
  Strided(Tile tile) : Strided(tile.data, tile.rows, tile.stride, tile.columns, 1) {}
  Strided(const float* data, int rows, std::ptrdiff_t row_step, int columns,
          std::ptrdiff_t column_step)
      : data(data), rows(rows), columns(columns), row_step(row_step), column_step(column_step) {}

  const float* data;
  int rows, columns;
  std::ptrdiff_t row_step, column_step;
};

inline Strided transposed(Tile tile) {
  return {tile.data, tile.columns, 1, tile.rows, tile.stride};
}

// Multiplies in float32, where b is at most one panel wide and is padded to it. Unlike BLAS, this
// copies neither factor, and gives a row the same bits whatever other rows it is with.
inline void multiply(Strided a, Tile b, Sums sums) {
  constexpr int kRows = 66, kTerms = 512;  // So many rows of b stay in the second-level cache.
  std::ptrdiff_t row_offsets[kRows], column_offsets[kTerms];
  space_evenly(row_offsets, std::min(kRows, a.rows), a.row_step);
  space_evenly(column_offsets, std::min(kTerms, a.columns), a.column_step);
  const Tile out = sums.out;
  for (int i = 0; i < divide_up(a.columns, kTerms); ++i, sums.add = true) {
    const Range terms = block_of(a.columns, kTerms, i);
    for (int j = 0; j < divide_up(a.rows, kRows); ++j) {
      const Range rows = block_of(a.rows, kRows, j);
      const float* corner = a.data + rows.begin * a.row_step + terms.begin * a.column_step;
      sums.out = rows_of(out, rows);
      kernels().multiply({corner, row_offsets, rows.size(), column_offsets, terms.size()},
                         rows_of(b, terms), sums);
    }
  }
}

}  // namespace dbn
