// How every product hands over its sums.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

// Exact sums pass between cores, so their cache lines are asked for this far ahead.
constexpr int kRowsAhead = 24;

// Hands over some vectors of one row's sums, from `column` on.
template <int Vectors, class Vector>
inline void deliver(const Vector* totals, int row, int column, const Sums& sums) {
  if (std::is_same_v<Vector, Ints> && sums.exact) {
#pragma GCC unroll 16
    for (int v = 0; v < Vectors; ++v) {
      std::int32_t* place = sums.exact + row * kPanel + column + v * kLanes;
      __builtin_prefetch(place + kRowsAhead * kPanel, 1);
      store(place, totals[v]);
    }
    return;
  }
  const Scales& scales = sums.scales;
  const float of_row = scales.rows ? scales.all * scales.rows[row] : scales.all;
  float* out =
      sums.out.data + (sums.row_offsets ? sums.row_offsets[row] : row * sums.out.stride) + column;
#pragma GCC unroll 16
  for (int v = 0; v < Vectors; ++v) {
    Floats x = __builtin_convertvector(totals[v], Floats) * of_row;
    if (scales.columns) x *= load(scales.columns + column + v * kLanes);
    if (sums.add) x += load(out + v * kLanes);
    store(out + v * kLanes, x);
  }
}

// Adds up the exact sums of several parts, which lie `stride` apart, and hands over the totals.
//
// It also writes to every line that it reads. A line that has only been read stays in both caches,
// and its owner's next write to it then takes four times as long.
void add_partial_sums(std::int32_t* first, std::ptrdiff_t stride, int parts,
                      const Sums& destination) {
  const Sums sums = destination;
  for (int row = 0; row < sums.out.rows; ++row) {
    for (int column = 0; column < sums.out.columns; column += kLanes) {
      Ints total{};
      for (int part = 0; part < parts; ++part) {
        std::int32_t* partial = first + part * stride + row * kPanel + column;
        __builtin_prefetch(partial + kRowsAhead * kPanel, 1);
        total += load<Ints>(partial);
        store(partial, Ints{});
      }
      deliver<1>(&total, row, column, sums);
    }
  }
}

}  // namespace
}  // namespace dbn
