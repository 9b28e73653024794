// Rounding floats to integers, PerWord of which share a word, in the arrangements that an integer
// product takes. Each kernel rounds values times scales, which must be within the format's limit,
// and fills up its last word with zeros.
#pragma once

#include "kernels/isa/transpose.h"

namespace dbn {
namespace {

// The instruction for bytes takes one factor as unsigned, so a left factor's are stored plus 128.
template <int PerWord>
constexpr float rounder_for(Side side) {
  return kRounder + (PerWord == 4 && side == Side::kLeft ? 128 : 0);
}

constexpr float kDitherUnit = 0x1p-32f;

// dithered(x, row, column) adds any dither to a vector of the scaled values.
template <int PerWord, class Dithered>
inline void round_along_rows(Tile values, Scales scales, Side side, WordTile out,
                             Dithered dithered) {
  const float rounder = rounder_for<PerWord>(side);
  for (int row = 0; row < values.rows; ++row) {
    const float scale = scales.rows ? scales.all * scales.rows[row] : scales.all;
    for_each_vector(values.columns, [&](int column, auto access) {
      const Floats x = dithered(access.read(row_of(values, row) + column) * scale, row, column);
      using Narrow = std::conditional_t<PerWord == 4, Bytes, Shorts>;
      store(row_of(out, row) + column / PerWord, narrowed<Narrow>((Ints)(x + rounder)));
    });
  }
}

// Makes a left factor, in which neighbours within a row share a word. Columns are not scaled.
template <int PerWord>
void round_rows(Tile values, Scales scales, Dither dither, WordTile out) {
  Words lanes;
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = dither.first + lane * dither.per_column;
  round_along_rows<PerWord>(values, scales, Side::kLeft, out, [&](Floats x, int row, int column) {
    const Words fractions = lanes + (row * dither.per_row + column * dither.per_column);
    return x + __builtin_convertvector((Ints)fractions, Floats) * kDitherUnit;
  });
}

// Makes a right factor of the transpose of a tile of at most 64 by 64. Columns are not scaled.
template <int PerWord>
void round_transposed(Tile square, Scales scales, WordTile out) {
  constexpr int kStride = kPanel / PerWord;
  alignas(64) std::uint32_t rounded[kPanel * kStride];
  const int words = (square.columns + PerWord - 1) / PerWord;
  round_along_rows<PerWord>(square, scales, Side::kRight, {rounded, kStride, square.rows, words},
                            [](Floats x, int, int) { return x; });
  transpose({reinterpret_cast<float*>(rounded), kStride, square.rows, words},
            {reinterpret_cast<float*>(out.data), out.stride, words, square.rows});
}

// Makes a factor in which neighbours within a column share a word. Rows are not scaled, and the
// dither is the same along each.
template <int PerWord>
void round_columns(Tile values, Scales scales, Side side, Dither dither, WordTile out) {
  constexpr int kBits = 32 / PerWord;
  const float rounder = rounder_for<PerWord>(side);
  for (int row = 0; row < values.rows; row += PerWord) {
    float dithers[PerWord];
    for (int i = 0; i < PerWord; ++i) {
      dithers[i] = float(std::int32_t(dither.first + (row + i) * dither.per_row)) * kDitherUnit;
    }
    for_each_vector(values.columns, [&](int column, auto access) {
      Floats scale = Floats{} + scales.all;
      if (scales.columns) scale *= access.read(scales.columns + column);
      Words word{};
#pragma GCC unroll 4
      for (int i = 0; i < PerWord; ++i) {
        const Floats x =
            row + i < values.rows ? access.read(row_of(values, row + i) + column) : Floats{};
        word |= ((Words)(x * scale + dithers[i] + rounder) & ((1 << kBits) - 1)) << i * kBits;
      }
      store(row_of(out, row / PerWord) + column, word);
    });
  }
}

// These raise each row's, or each column's, entry of `largest` to its largest magnitude.
void include_row_magnitudes(Tile values, float* largest) {
  for_each_vector(values.rows, [&](int first, auto rows) {
    Words square[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) {
      const float* row = row_of(values, at_most(values.rows - 1, first + i));
      Largest of_row;
      for_each_vector(values.columns,
                      [&](int column, auto access) { of_row.include(access.read(row + column)); });
      square[i] = (Words)of_row.bits;
    }
    transpose_words(square);
    Largest of_rows{(Ints)rows.read(largest + first)};
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) of_rows.include((Floats)square[i]);
    rows.write(largest + first, (Floats)of_rows.bits);
  });
}

void include_column_magnitudes(Tile values, float* largest) {
  for_each_vector(values.columns, [&](int column, auto access) {
    Largest of_even{(Ints)access.read(largest + column)}, of_odd;
    for (int row = 0; row < values.rows; row += 2) {
      of_even.include(access.read(row_of(values, row) + column));
      of_odd.include(access.read(row_of(values, at_most(values.rows - 1, row + 1)) + column));
    }
    of_even.include((Floats)of_odd.bits);
    access.write(largest + column, (Floats)of_even.bits);
  });
}

}  // namespace
}  // namespace dbn
