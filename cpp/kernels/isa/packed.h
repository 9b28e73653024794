// Products of a binary matrix with an int16 one. Multiplying by a row of zeros and ones just sums
// the rows that the ones select, so the work shrinks with the share of units that are on, and each
// addition covers twice the columns of a float one. Integer sums are exact in any order.
#pragma once

#include "kernels/isa/sums.h"
#include "kernels/isa/transpose.h"

namespace dbn {
namespace {

// Rounds values * scale, which must lie within kPackedLimit.
void pack(Tile values, float scale, std::uint32_t* packed) {
  for (int row = 0; row < values.rows; ++row, packed += kPackedWords) {
    for (int column = 0; column < kPackedWords; column += kLanes) {
      const float* x = row_of(values, row) + column;
      store(packed + column, rounded_pair(load(x) * scale, load(x + kPackedWords) * scale));
    }
  }
}

// Adds two matrices of packed rows, and returns whether every sum is within kPackedLimit.
bool add_packed(const std::uint32_t* a, const std::uint32_t* b, int rows, std::uint32_t* out) {
  static_assert(2 * kPackedLimit < 4096);
  Halves excess{};
  for (int i = 0; i < rows * kPackedWords; i += kLanes) {
    const Halves sum = load<Halves>(a + i) + load<Halves>(b + i);
    excess |= ((sum + kPackedLimit) | (kPackedLimit - sum)) >> 12;
    store(out + i, sum);
  }
  return less_bits(Floats{}, (Words)excess != 0 ? Floats{} + 1 : Floats{}) == 0;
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
      transpose_words(square);
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        store(transposed + (column + i) * kPackedWords + row, square[i]);
      }
    }
  }
}

// Adds kListStep packed rows to `run`. Loads are what limits this, so one load brings all their
// positions.
inline void add_step(const std::uint32_t* packed, const std::uint16_t* positions, Halves* run) {
  std::uint64_t four = load<std::uint64_t>(positions);
  static_assert(sizeof four == kListStep * sizeof *positions);
  asm("" : "+r"(four));  // This keeps the compiler from loading them one by one.
#pragma GCC unroll 4
  for (int j = 0; j < kListStep; ++j) {
    const std::uint32_t* row = packed + (four >> 16 * j & 0xFFFF) * kPackedWords;
#pragma GCC unroll 8
    for (int v = 0; v < kPackedVectors; ++v) run[v] += load<Halves>(row + v * kLanes);
  }
}

// Adds the listed rows to a row of int32 totals, in runs that are too short to wrap an int16.
inline void add_rows(const std::uint32_t* packed, const std::uint16_t* positions, int count,
                     Ints* totals) {
  for (int i = 0; i < count; i += kPackedRun) {
    Halves run[kPackedVectors] = {};
#pragma GCC unroll 4
    for (int j = 0; j < kPackedRun; j += kListStep) {
      if (i + j >= count) break;
      add_step(packed, positions + i + j, run);
    }
#pragma GCC unroll 8
    for (int v = 0; v < kPackedVectors; ++v) {
      totals[v] = add_pair_products(totals[v], (Words)run[v], Words{} + 1);
      totals[kPackedVectors + v] =
          add_pair_products(totals[kPackedVectors + v], (Words)run[v], Words{} + (1 << 16));
    }
  }
}

// Adds each listed row so many times.
inline void add_multiples(const std::uint32_t* packed, const std::uint16_t* positions,
                          const std::uint16_t* times, int count, Ints* totals) {
  for (int i = 0; i < count; ++i) {
    const Words of_low = Words{} + times[i], of_high = of_low << 16;
#pragma GCC unroll 8
    for (int v = 0; v < kPackedVectors; ++v) {
      const Words row = load<Words>(packed + std::size_t{positions[i]} * kPackedWords + v * kLanes);
      totals[v] = add_pair_products(totals[v], row, of_low);
      totals[kPackedVectors + v] = add_pair_products(totals[kPackedVectors + v], row, of_high);
    }
  }
}

// Calls use(r, totals) with the sum of the packed rows in each list r.
template <class Use>
[[gnu::always_inline]] inline void for_each_listed_sum(const std::uint32_t* packed, Lists lists,
                                                       Use use) {
  for (int row = 0; row < lists.count; ++row) {
    const std::ptrdiff_t start = row * lists.stride;
    Ints totals[kPanelVectors] = {};
    if (lists.times) {
      add_multiples(packed, lists.positions + start, lists.times + start, lists.lengths[row],
                    totals);
    } else {
      add_rows(packed, lists.positions + start, lists.lengths[row], totals);
    }
    use(row, totals);
  }
}

// Makes those sums the rows of a product. It takes one scale for all.
void sum_listed_rows(const std::uint32_t* packed, Lists lists, const Sums& destination) {
  const Sums sums{destination.out, {destination.scales.all}, false, destination.exact};
  for_each_listed_sum(packed, lists, [&](int row, const Ints* totals) {
    deliver<kPanelVectors>(totals, row, 0, sums);
  });
}

}  // namespace
}  // namespace dbn
