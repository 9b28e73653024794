// Operations down the columns of a tile, on groups of consecutive rows. The tile's rows are padded
// to whole panels.
#pragma once

#include "kernels/isa/random.h"

namespace dbn {
namespace {

// For each group, leaves log sum exp(x) in a row of `totals`, and turns x into exp(x) / sum exp(x).
void log_sum_exp_groups(Tile values, int group, Tile totals) {
  for (int index = 0; index < totals.rows; ++index) {
    for_each_vector(totals.columns, [&](int column, auto access) {
      float* const first = row_of(values, index * group) + column;
      const Softmax found = softmax_down(first, first + group * values.stride, values.stride);
      access.write(row_of(totals, index) + column, found.log_total());
    });
  }
}

// Multiplies each group by its row of `factors`. `out` may be `values`.
void scale_groups(Tile values, int group, Tile factors, Tile out) {
  for (int index = 0; index < factors.rows; ++index) {
    for_each_vector(factors.columns, [&](int column, auto access) {
      const Floats factor = access.read(row_of(factors, index) + column);
      for (int row = index * group; row < (index + 1) * group; ++row) {
        access.write(row_of(out, row) + column, load(row_of(values, row) + column) * factor);
      }
    });
  }
}

// Turns on at most one row of each group, with these probabilities, by one uniform number.
void draw_one_of(Tile probabilities, int group, Noise noise, int first_group, int panel,
                 std::uint64_t* bits) {
  std::memset(bits, 0, probabilities.rows * sizeof *bits);
  const int groups = probabilities.rows / group;
  for_each_uniform(groups, noise, first_group, panel, [&](int index, int column, Floats u) {
    if (column >= probabilities.columns) return;
    Floats total{};
    std::uint64_t earlier = 0;
    for (int row = index * group; row < (index + 1) * group; ++row) {
      total += load(row_of(probabilities, row) + column);
      const std::uint64_t reached = less_bits(u, total);
      bits[row] |= (reached & ~earlier) << column;
      earlier = reached;
    }
  });
}

}  // namespace
}  // namespace dbn
