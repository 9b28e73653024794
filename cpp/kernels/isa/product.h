// The dense matrix product, in float32 or in small integers. Its left factor is read where it lies,
// through offsets, so the patches of an image are never copied out. An entry of the result is
// summed in the same order wherever its row is.
#pragma once

#include "kernels/isa/sums.h"

namespace dbn {
namespace {

// A block of the result stays in registers: so many rows, by so many vectors.
constexpr int kProductRows = 6;
constexpr int kProductVectors = kLanes == 16 ? 4 : 2;

// Each arithmetic adds an entry of the left factor times a vector of the right one to some sums.
// One instruction makes 1, 2 or 4 products in each lane, and all take about the same time.
struct Float32 {
  using Entry = float;
  using Vector = Floats;
  static Floats add(Floats sums, float a, const float* b) { return sums + a * load(b); }
  static Floats start(Tile, int, int) { return Floats{}; }
};

struct Int16 {
  using Entry = std::uint32_t;
  using Vector = Ints;
  static Ints add(Ints sums, Entry a, const Entry* b) {
    return add_pair_products(sums, Words{} + a, load<Words>(b));
  }
  static Ints start(WordTile, int, int) { return Ints{}; }
};

#ifdef __AVX512VNNI__
struct Int8 {
  using Entry = std::uint32_t;
  using Vector = Ints;
  static Ints add(Ints sums, Entry a, const Entry* b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(Words{} + a), "v"(load<Words>(b)));
    return sums;
  }
  // The left factor's bytes are 128 too large, so the sums start that much of each column lower.
  static Ints start(WordTile b, int terms, int column) {
    Ints excess{};
    for (int term = 0; term < terms; ++term) {
      excess = (Ints)((Words)excess + (Words)add(Ints{}, 0x80808080, row_of(b, term) + column));
    }
    return (Ints) - (Words)excess;
  }
};
#endif

template <class Arithmetic, int Rows, int Vectors, class Entry>
[[gnu::noinline]] void multiply_block(const Gathered<Entry>& a, const TileOf<Entry>& b, int row,
                                      int column, const typename Arithmetic::Vector* start,
                                      const Sums& destination) {
  typename Arithmetic::Vector totals[Rows][Vectors];
  const Entry* rows[Rows];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    rows[r] = a.values + a.row_offsets[row + r];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) totals[r][v] = start[v];
  }
  const auto add_terms = [&](int first, int end) {
    const Entry* factors = row_of(b, first) + column;
    for (int term = first; term < end; ++term, factors += b.stride) {
      const std::ptrdiff_t offset = a.column_offsets[term];
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
          totals[r][v] = Arithmetic::add(totals[r][v], rows[r][offset], factors + v * kLanes);
        }
      }
    }
  };
  // The fetches are spread out, since a core can wait for only so many cache lines at once.
  int term = 0;
  for (int r = 0; destination.upcoming[0] && r < Rows; ++r, term += a.columns / Rows) {
    for (const float* panel : destination.upcoming) {
      for (int i = 0; i < Vectors * kLanes; i += kCacheLine / sizeof(float)) {
        __builtin_prefetch(panel + (row + r) * kPanel + column + i, 0, 2);
      }
    }
    add_terms(term, term + a.columns / Rows);
  }
  add_terms(term, a.columns);
  const Sums sums = destination;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) deliver<Vectors>(totals[r], row + r, column, sums);
}

// Computes the columns from `column` on, in the widest blocks that they fill. Each is worked down,
// and the rows that are left over take smaller blocks.
template <class Arithmetic, int Vectors, class Entry>
void multiply_from(int column, const Gathered<Entry>& a, const TileOf<Entry>& b, const Sums& sums) {
  for (; column + (Vectors - 1) * kLanes < sums.out.columns; column += Vectors * kLanes) {
    typename Arithmetic::Vector start[Vectors];
    for (int v = 0; v < Vectors; ++v)
      start[v] = Arithmetic::start(b, a.columns, column + v * kLanes);
    int row = 0;
    for (; row + kProductRows <= a.rows && a.rows - row != 8; row += kProductRows) {
      multiply_block<Arithmetic, kProductRows, Vectors>(a, b, row, column, start, sums);
    }
    for (; row + 4 <= a.rows; row += 4)
      multiply_block<Arithmetic, 4, Vectors>(a, b, row, column, start, sums);
    for (; row < a.rows; ++row)
      multiply_block<Arithmetic, 1, Vectors>(a, b, row, column, start, sums);
  }
  if constexpr (Vectors > 1) multiply_from<Arithmetic, Vectors / 2>(column, a, b, sums);
}

template <class Arithmetic, class Entry = typename Arithmetic::Entry>
void multiply(Gathered<Entry> a, TileOf<Entry> b, const Sums& sums) {
  multiply_from<Arithmetic, kProductVectors>(0, a, b, sums);
}

}  // namespace
}  // namespace dbn
