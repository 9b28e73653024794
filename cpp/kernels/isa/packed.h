// Products of a binary matrix with an int16 one. Multiplying by a row of zeros and ones just sums
// the rows that the ones select, so the work shrinks with the share of units that are on, and each
// addition covers twice the columns of a float one. Integer sums are exact in any order.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

inline Words pack_pair(Floats low, Floats high, float scale) {
  return ((Words)(low * scale + kRounder) & 0xFFFF) | ((Words)(high * scale + kRounder) << 16);
}

// Rounds values * scale, which must lie within kPackedLimit.
void pack(Tile values, float scale, std::uint32_t* packed) {
  for (int row = 0; row < values.rows; ++row, packed += kPackedWords) {
    for (int column = 0; column < kPackedWords; column += kLanes) {
      const float* x = row_of(values, row) + column;
      store(packed + column, pack_pair(load(x), load(x + kPackedWords), scale));
    }
  }
}

// Transposes a square of words, one vector a row, by exchanging ever smaller quarters.
template <int Side, int... Lane>
inline void transpose_words(Words* rows, std::integer_sequence<int, Lane...> lanes) {
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    if (i & Side) continue;
    const Words a = rows[i], b = rows[i + Side];
    rows[i] = shuffle<(Lane & Side ? kLanes + Lane - Side : Lane)...>(a, b);
    rows[i + Side] = shuffle<(Lane & Side ? kLanes + Lane : Lane + Side)...>(a, b);
  }
  if constexpr (Side > 1) transpose_words<Side / 2>(rows, lanes);
}

// Transposes 64 packed rows. Rows r and r + 32 supply the two halves of each output word.
void transpose_packed(const std::uint32_t* packed, std::uint32_t* transposed) {
  constexpr int kLowerHalf = kPackedWords * kPackedWords;
  for (int column = 0; column < kPanel; column += kLanes) {
    for (int row = 0; row < kPackedWords; row += kLanes) {
      const std::uint32_t* source = packed + row * kPackedWords + column % kPackedWords;
      Words square[kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i, source += kPackedWords) {
        const Words a = load<Words>(source), b = load<Words>(source + kLowerHalf);
        square[i] = column < kPackedWords ? (a & 0xFFFF) | (b << 16) : (a >> 16) | (b & 0xFFFF0000);
      }
      transpose_words<kLanes / 2>(square, std::make_integer_sequence<int, kLanes>{});
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        store(transposed + (column + i) * kPackedWords + row, square[i]);
      }
    }
  }
}

// A row of int32 totals, to which short runs of packed rows are added.
struct RowSum {
  Ints low[kPackedVectors] = {}, high[kPackedVectors] = {};

  void add(const std::uint32_t* packed, const std::uint16_t* positions, int count) {
    Halves run[kPackedVectors] = {};
    // Unrolled further, GCC regroups the sum by column and runs out of registers.
#pragma GCC unroll 2
    for (int i = 0; i < count; ++i) {
      const std::uint32_t* row = packed + std::size_t{positions[i]} * kPackedWords;
#pragma GCC unroll 8
      for (int v = 0; v < kPackedVectors; ++v) run[v] += load<Halves>(row + v * kLanes);
    }
#pragma GCC unroll 8
    for (int v = 0; v < kPackedVectors; ++v) {
      low[v] += (Ints)((Words)run[v] << 16) >> 16;
      high[v] += (Ints)run[v] >> 16;
    }
  }
};

// Row r of `out` becomes scale * (the sum of the packed rows in list r).
void sum_listed_rows(const std::uint32_t* packed, Lists lists, float scale, Tile out) {
  for (int row = 0; row < lists.count; ++row) {
    const std::uint16_t* positions = lists.positions + row * lists.stride;
    int left = lists.lengths[row];
    RowSum sum;
    for (; left >= kPackedRun; left -= kPackedRun, positions += kPackedRun) {
      sum.add(packed, positions, kPackedRun);
    }
    sum.add(packed, positions, left);
#pragma GCC unroll 8
    for (int v = 0; v < kPackedVectors; ++v) {
      float* x = row_of(out, row) + v * kLanes;
      store(x, __builtin_convertvector(sum.low[v], Floats) * scale);
      store(x + kPackedWords, __builtin_convertvector(sum.high[v], Floats) * scale);
    }
  }
}

}  // namespace
}  // namespace dbn
