// Operations on a matrix that is one panel wide.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

// out = beta values - (1 - beta) shift, with a beta for each row.
void temper(Tile values, const float* shift, const float* beta, Tile out) {
  for (int row = 0; row < values.rows; ++row) {
    const float b = beta[row];
    for (int i = 0; i < kPanel; i += kLanes) {
      store(row_of(out, row) + i, b * load(row_of(values, row) + i) - (1 - b) * load(shift + i));
    }
  }
}

// out[r] = (row r of values) . (row r of others). A stride of 0 repeats one row.
void row_dots(const float* values, const float* others, int others_stride, int rows, float* out) {
  for (int row = 0; row < rows; ++row, values += kPanel, others += others_stride) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < kPanel; ++i) sum += values[i] * others[i];
    out[row] = sum;
  }
}

// Adds each row of `values`, times its entry of `weights`, to `sums`.
void add_weighted_rows(const float* values, int rows, const float* weights, float* sums) {
  Floats totals[kPanelVectors];
  std::memcpy(totals, sums, sizeof totals);
  for (int row = 0; row < rows; ++row, values += kPanel) {
#pragma GCC unroll 16
    for (int v = 0; v < kPanelVectors; ++v) totals[v] += weights[row] * load(values + v * kLanes);
  }
  std::memcpy(sums, totals, sizeof totals);
}

// values -= a b' + c d', for columns a and c, and rows b and d.
void subtract_outer_products(float* values, int rows, const float* a, const float* b,
                             const float* c, const float* d) {
  for (int row = 0; row < rows; ++row, values += kPanel) {
    const float first = a[row], second = c[row];
    for (int i = 0; i < kPanel; i += kLanes) {
      store(values + i, load(values + i) - first * load(b + i) - second * load(d + i));
    }
  }
}

// The sum of those rows whose bits are set in `word`. Rows are padded to whole panels.
void sum_chosen_rows(Tile values, std::uint64_t word, float* sum) {
  for (int column = 0; column < values.columns; column += kPanel) {
    Floats sums[kPanelVectors] = {};
    for (std::uint64_t left = word; left; left &= left - 1) {
      const float* row = row_of(values, __builtin_ctzll(left)) + column;
#pragma GCC unroll 16
      for (int v = 0; v < kPanelVectors; ++v) sums[v] += load(row + v * kLanes);
    }
    std::memcpy(sum + column, sums, sizeof sums);
  }
}

}  // namespace
}  // namespace dbn
