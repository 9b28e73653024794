// Products for convolution. BLAS would need every patch of an image copied out first, and would
// then copy it again. These read the image where it lies.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

// A block of the result stays in registers: so many rows, by two or four vectors.
constexpr int kGatheredRows = 6;

template <int Vectors>
inline void multiply_block(Gathered a, int first_row, const float* b, std::ptrdiff_t b_stride,
                           float* out, std::ptrdiff_t out_stride, float weight, bool add) {
  const int rows = a.rows - first_row;
  const float* starts[kGatheredRows];
  Floats sums[kGatheredRows][Vectors] = {};
#pragma GCC unroll 8
  for (int r = 0; r < kGatheredRows; ++r) {
    starts[r] = a.values + a.row_offsets[first_row + (r < rows ? r : 0)];
  }
  for (int term = 0; term < a.columns; ++term, b += b_stride) {
    const std::ptrdiff_t offset = a.column_offsets[term];
    Floats factors[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) factors[v] = load(b + v * kLanes);
#pragma GCC unroll 8
    for (int r = 0; r < kGatheredRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] += starts[r][offset] * factors[v];
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < kGatheredRows; ++r, out += out_stride) {
    if (r >= rows) break;
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      store(out + v * kLanes, weight * sums[r][v] + (add ? load(out + v * kLanes) : Floats{}));
    }
  }
}

// out = weight * a b, or with `add`, so much more. Rows of b and out are padded to whole panels.
void multiply_gathered(Gathered a, Tile b, Tile out, float weight, bool add) {
  for (int column = 0; column < out.columns;) {
    const bool wide = kLanes == 16 && out.columns - column > 2 * kLanes;  // it has 32 registers
    const auto multiply = wide ? multiply_block < kLanes == 16 ? 4 : 2 > : multiply_block<2>;
    for (int row = 0; row < a.rows; row += kGatheredRows) {
      multiply(a, row, b.data + column, b.stride, row_of(out, row) + column, out.stride, weight,
               add);
    }
    column += (wide ? 4 : 2) * kLanes;
  }
}

// The sum of those rows whose bits are set in `word`. Rows are padded to whole panels.
void sum_chosen_rows(Tile values, std::uint64_t word, float* sum) {
  constexpr int kVectors = kPanel / kLanes;
  for (int column = 0; column < values.columns; column += kPanel) {
    Floats sums[kVectors] = {};
    for (std::uint64_t left = word; left; left &= left - 1) {
      const float* row = row_of(values, __builtin_ctzll(left)) + column;
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) sums[v] += load(row + v * kLanes);
    }
    std::memcpy(sum + column, sums, sizeof sums);
  }
}

// Adds consecutive values to the rows of a tile.
void add_to_rows(const float* values, Tile out) {
  for (int row = 0; row < out.rows; ++row, values += out.columns) {
    float* sums = row_of(out, row);
    int i = 0;
    for (; i + kLanes <= out.columns; i += kLanes)
      store(sums + i, load(sums + i) + load(values + i));
    for (; i < out.columns; ++i) sums[i] += values[i];
  }
}

}  // namespace
}  // namespace dbn
