// Rounding floats to int16, in the arrangements that `multiply_rounded` takes. Each kernel rounds
// values times scales, which must fit an int16, and fills up its last vector with zeros.
#pragma once

#include "kernels/isa/transpose.h"

namespace dbn {
namespace {

// Writes the sum of the squares of each row, and of each column, of a tile at most one panel wide.
// The tile's rows are padded to a whole panel, and what the padding holds is ignored.
void sum_squares(Tile panel, float* by_row, float* by_column) {
  Ints wanted[kPanelVectors];
  for (int i = 0; i < kPanel; ++i) wanted[i / kLanes][i % kLanes] = -(i < panel.columns);
  Floats columns[kPanelVectors] = {};
  sum_each_row(panel.rows, by_row, [&](int row) {
    Floats lanes{};
#pragma GCC unroll 16
    for (int v = 0; v < kPanelVectors; ++v) {
      const Floats x = (Floats)(load<Ints>(row_of(panel, row) + v * kLanes) & wanted[v]);
      const Floats square = x * x;
      lanes += square;
      columns[v] += square;
    }
    return lanes;
  });
  std::memcpy(by_column, columns, sizeof columns);
}

void add_column_squares(Tile values, float* sums) {
  for_each_vector(values.columns, [&](int column, auto access) {
    Floats sum = access.read(sums + column);
    for (int row = 0; row < values.rows; ++row) {
      const Floats x = access.read(row_of(values, row) + column);
      sum += x * x;
    }
    access.write(sums + column, sum);
  });
}

// Keeps each value in its place: a left factor. Columns are not scaled.
void round_rows(Tile values, Scales scales, TileOf<std::int16_t> out) {
  for (int row = 0; row < values.rows; ++row) {
    const float scale = scales.rows ? scales.all * scales.rows[row] : scales.all;
    for_each_vector(values.columns, [&](int column, auto access) {
      const Floats x = access.read(row_of(values, row) + column) * scale + kRounder;
      store(row_of(out, row) + column, __builtin_convertvector((Ints)x, Shorts));
    });
  }
}

// Pairs each row of `first` with that of `second`, or with zeros where `second` has ended: a right
// factor. Rows are not scaled.
void round_pairs(Tile first, Tile second, Scales scales, RowPairs out) {
  for (int row = 0; row < first.rows; ++row) {
    for_each_vector(first.columns, [&](int column, auto access) {
      const Floats scale = scales.columns ? scales.all * access.read(scales.columns + column)
                                          : Floats{} + scales.all;
      const Floats low = access.read(row_of(first, row) + column);
      const Floats high = row < second.rows ? access.read(row_of(second, row) + column) : Floats{};
      store(row_of(out, row) + column, rounded_pair(low * scale, high * scale));
    });
  }
}

// Makes a right factor of the transpose of a tile of at most 64 by 64. Columns are not scaled.
void round_transposed(Tile square, Scales scales, RowPairs out) {
  alignas(64) std::int16_t rounded[kPanel * kPanel];
  round_rows(square, scales, {rounded, kPanel, square.rows, square.columns});
  const int pairs = (square.columns + 1) / 2;
  transpose({reinterpret_cast<float*>(rounded), kPanel / 2, square.rows, pairs},
            {reinterpret_cast<float*>(out.data), out.stride, pairs, square.rows});
}

}  // namespace
}  // namespace dbn
