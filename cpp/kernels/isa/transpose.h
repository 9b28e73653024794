// Exchanging rows for vector lanes.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

// Exchanges the off-diagonal quarters of every square of side 2 * Side, and then of ever smaller
// squares.
template <int Side, int... Lane>
inline void exchange_squares(Words* rows, std::integer_sequence<int, Lane...> lanes) {
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    if (i & Side) continue;
    const Words a = rows[i], b = rows[i + Side];
    rows[i] = shuffle<(Lane & Side ? kLanes + Lane - Side : Lane)...>(a, b);
    rows[i + Side] = shuffle<(Lane & Side ? kLanes + Lane : Lane + Side)...>(a, b);
  }
  if constexpr (Side > 1) exchange_squares<Side / 2>(rows, lanes);
}

// Transposes a square of words, one vector a row.
inline void transpose_words(Words* rows) {
  exchange_squares<kLanes / 2>(rows, std::make_integer_sequence<int, kLanes>{});
}

// Writes to.rows by to.columns entries. Where those reach beyond the rows of `from`, they repeat
// its last row.
void transpose(Tile from, Tile to) {
  for_each_vector(to.columns, [&](int row, auto access) {
    for (int column = 0; column < to.rows; column += kLanes) {
      Words square[kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        square[i] = load<Words>(row_of(from, at_most(from.rows - 1, row + i)) + column);
      }
      transpose_words(square);
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        if (column + i < to.rows) access.write(row_of(to, column + i) + row, (Floats)square[i]);
      }
    }
  });
}

// sums[r] becomes the sum of the lanes of vector_of(r). Transposing makes many such sums at once.
template <class VectorOf>
inline void sum_each_row(int rows, float* sums, VectorOf vector_of) {
  for_each_vector(rows, [&](int first, auto access) {
    Words square[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) {
      square[i] = first + i < rows ? (Words)vector_of(first + i) : Words{};
    }
    transpose_words(square);
    Floats total{};
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) total += (Floats)square[i];
    access.write(sums + first, total);
  });
}

}  // namespace
}  // namespace dbn
