// The dense matrix product, in float32 or in int16. Its left factor is read where it lies, through
// offsets, so the patches of an image are never copied out. An entry of the result is summed in
// the same order wherever its row is.
#pragma once

#include "kernels/isa/sums.h"

namespace dbn {
namespace {

// A block of the result stays in registers: so many rows, by so many vectors.
constexpr int kProductRows = 6;
constexpr int kProductVectors = kLanes == 16 ? 4 : 2;

inline Floats add_product(Floats sums, const float* a, const float* b) {
  return sums + *a * load(b);
}

// One instruction makes two products in each lane, which doubles the rate of float32.
inline Ints add_product(Ints sums, const std::int16_t* a, const std::uint32_t* b) {
  return add_pair_products(sums, Words{} + load<std::uint32_t>(a), load<Words>(b));
}

template <int Rows, int Vectors, class Value, class Entry>
void multiply_block(const Gathered<Value>& a, const TileOf<Entry>& b, int row, int column,
                    const Sums& destination) {
  std::conditional_t<std::is_same_v<Value, float>, Floats, Ints> totals[Rows][Vectors] = {};
  const Value* starts[Rows];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) starts[r] = a.values + a.row_offsets[row + r];
  const auto add_terms = [&](int first, int end) {
    const Entry* factors = b.data + first * b.stride + column;
    for (int term = first; term < end; ++term, factors += b.stride) {
      const std::ptrdiff_t offset = a.column_offsets[term];
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
          totals[r][v] = add_product(totals[r][v], starts[r] + offset, factors + v * kLanes);
        }
      }
    }
  };
  // The fetches are spread out, since a core can wait for only so many cache lines at once.
  int term = 0;
  for (int r = 0; destination.upcoming[0] && r < Rows; ++r, term += a.columns / Rows) {
    for (const float* panel : destination.upcoming) {
      for (int i = 0; i < kPanel; i += kCacheLine / sizeof(float)) {
        __builtin_prefetch(panel + (row + r) * kPanel + i, 0, 2);
      }
    }
    add_terms(term, term + a.columns / Rows);
  }
  add_terms(term, a.columns);
  const Sums sums = destination;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) deliver<Vectors>(totals[r], row + r, column, sums);
}

// Works down the rows, and then through those that are left over, in smaller blocks.
template <int Vectors, class Value, class Entry>
void multiply_columns(const Gathered<Value>& a, const TileOf<Entry>& b, int column,
                      const Sums& sums) {
  int row = 0;
  for (; row + kProductRows <= a.rows; row += kProductRows) {
    multiply_block<kProductRows, Vectors>(a, b, row, column, sums);
  }
  for (; row + 2 <= a.rows; row += 2) multiply_block<2, Vectors>(a, b, row, column, sums);
  if (row < a.rows) multiply_block<1, Vectors>(a, b, row, column, sums);
}

// Takes the widest blocks that the remaining columns fill.
template <int Vectors = kProductVectors, class Value, class Entry>
void multiply_from(int column, const Gathered<Value>& a, const TileOf<Entry>& b, const Sums& sums) {
  for (; column + (Vectors - 1) * kLanes < sums.out.columns; column += Vectors * kLanes) {
    multiply_columns<Vectors>(a, b, column, sums);
  }
  if constexpr (Vectors > 1) multiply_from<Vectors / 2>(column, a, b, sums);
}

void multiply(Gathered<float> a, Tile b, const Sums& sums) { multiply_from(0, a, b, sums); }

void multiply_rounded(Gathered<std::int16_t> a, RowPairs b, const Sums& sums) {
  multiply_from(0, a, b, sums);
}

}  // namespace
}  // namespace dbn
