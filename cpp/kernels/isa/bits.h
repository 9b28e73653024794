// Binary states, one bit each: listing, transposing, counting and expanding them.
#pragma once

#include "kernels/isa/transpose.h"

namespace dbn {
namespace {

#ifdef __AVX512VBMI2__
// Appends the positions of a word's set bits, counting from `first`, and returns the list's end.
inline std::uint16_t* list_word(std::uint64_t word, std::uint16_t first, std::uint16_t* end) {
  constexpr Halves kCounting = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  Halves positions = kCounting + first;
  for (int half = 0; half < 2; ++half, word >>= 32, positions += 32) {
    store(end, _mm512_mask_compress_epi16((__m512i)positions, __mmask32(word), (__m512i)positions));
    end += __builtin_popcount(std::uint32_t(word));
  }
  return end;
}
#else
// The positions of the set bits of every byte.
struct ByteTable {
  alignas(16) std::uint16_t positions[256][8] = {};
  std::uint8_t counts[256] = {};
  constexpr ByteTable() {
    for (int byte = 0; byte < 256; ++byte) {
      for (int bit = 0; bit < 8; ++bit) {
        if (byte >> bit & 1) positions[byte][counts[byte]++] = std::uint16_t(bit);
      }
    }
  }
};
constexpr ByteTable kByteTable;

inline std::uint16_t* list_word(std::uint64_t word, std::uint16_t first, std::uint16_t* end) {
  using Eight = std::uint16_t __attribute__((vector_size(16)));
  Eight base = Eight{} + first;
#pragma GCC unroll 8
  for (int byte = 0; byte < 8; ++byte, word >>= 8, base += 8) {
    store(end, load<Eight>(kByteTable.positions[word & 0xFF]) + base);
    end += kByteTable.counts[word & 0xFF];
  }
  return end;
}
#endif

// Lists the set bits of `count` words that lie `stride` apart, numbering the bits from `first`, and
// returns how many there are. It has no branch that depends on the bits, which no predictor could
// learn.
int list_bits(const std::uint64_t* words, std::ptrdiff_t stride, int count, int first,
              std::uint16_t* positions) {
  std::uint16_t* end = positions;
  for (int i = 0; i < count; ++i) {
    end = list_word(words[i * stride], std::uint16_t(first + i * kPanel), end);
  }
  return int(end - positions);
}

// Exchanges the off-diagonal quarters of every square of side 2 * Side, and then of ever smaller
// squares. Row r of the bits is lane r % (kLanes / 2) of vector r / (kLanes / 2).
template <int Side, int... Lane>
inline void exchange_bit_squares(Longs* rows, std::integer_sequence<int, Lane...> lanes) {
  constexpr std::uint64_t kLow = ~std::uint64_t{0} / ((std::uint64_t{1} << Side) + 1);
  constexpr int kApart = Side / (kLanes / 2);
#pragma GCC unroll 32
  for (int i = 0; i < kPanel / (kLanes / 2); ++i) {
    if constexpr (kApart > 0) {
      if (i & kApart) continue;
      const Longs difference = ((rows[i] >> Side) ^ rows[i + kApart]) & kLow;
      rows[i] ^= difference << Side;
      rows[i + kApart] ^= difference;
    } else {
      const Longs partner = (Longs)shuffle<(Lane ^ 2 * Side)...>((Words)rows[i], Words{});
      const Longs upper = (Longs)Ints{(Lane & 2 * Side ? -1 : 0)...}, kept = upper ^ kLow;
      const Longs moved = (partner >> Side & upper) | (partner << Side & ~upper);
      rows[i] = (rows[i] & kept) | (moved & ~kept);
    }
  }
  if constexpr (Side > 1) exchange_bit_squares<Side / 2>(rows, lanes);
}

// Transposes a square of 64 words of bits.
void transpose_bits(const std::uint64_t* words, std::uint64_t* transposed) {
  Longs rows[kPanel / (kLanes / 2)];
  std::memcpy(rows, words, sizeof rows);
  exchange_bit_squares<kPanel / 2>(rows, std::make_integer_sequence<int, kLanes>{});
  std::memcpy(transposed, rows, sizeof rows);
}

// `values` where a word's bits from `column` on are set, and zero elsewhere.
inline Floats where_on(std::uint64_t word, int column, Floats values) {
#ifdef __AVX512F__
  return _mm512_maskz_mov_ps(__mmask16(word >> column), values);
#else
  Words lane_bit;
  for (int lane = 0; lane < kLanes; ++lane) lane_bit[lane] = 1u << lane;
  return (lane_bit & std::uint32_t(word >> column)) != 0 ? values : Floats{};
#endif
}

// sums[c] += weight * (the number of words whose bit c is set).
void add_bit_counts(const std::uint64_t* words, int count, float weight, float* sums) {
  int counts[kPanel] = {};
  for (int start = 0; start < count; start += kPanel) {
    std::uint64_t square[kPanel] = {};
    std::memcpy(square, words + start, at_most(kPanel, count - start) * sizeof *words);
    transpose_bits(square, square);
    for (int c = 0; c < kPanel; ++c) counts[c] += __builtin_popcountll(square[c]);
  }
  for (int c = 0; c < kPanel; ++c) sums[c] += weight * float(counts[c]);
}

// For each row, the sum of values + bias over the columns whose bit is set.
void sum_where_on(Tile values, const float* bias, const std::uint64_t* words, float* sums) {
  sum_each_row(values.rows, sums, [&](int row) {
    Floats lanes{};
#pragma GCC unroll 16
    for (int column = 0; column < kPanel; column += kLanes) {
      lanes +=
          where_on(words[row], column, load(row_of(values, row) + column) + load(bias + column));
    }
    return lanes;
  });
}

void from_bits(const std::uint64_t* words, Tile out) {
  for (int row = 0; row < out.rows; ++row) {
    for (int column = 0; column < kPanel; column += kLanes) {
      store(row_of(out, row) + column, where_on(words[row], column, Floats{} + 1.0f));
    }
  }
}

// Sets a bit for each value above 0, in a tile one whole panel wide, and copies the values to
// `counts` unless that is null. Returns whether every value is a whole number from 0 to `most`.
bool mark_nonzero(Tile values, float most, std::uint64_t* words, std::uint8_t* counts) {
  claim(words, values.rows);
  Words faults{};
  for (int row = 0; row < values.rows; ++row) {
    std::uint64_t word = 0;
#pragma GCC unroll 16
    for (int column = 0; column < kPanel; column += kLanes) {
      const Floats x = load(row_of(values, row) + column);
      const Floats rounded = greater(lesser(x, Floats{} + most), Floats{}) + kRounder;
      word |= less_bits(Floats{}, x) << column;
      faults |= (Words)(rounded - kRounder) ^ (Words)x;
      if (counts) store(counts + row * kPanel + column, narrowed<Bytes>((Ints)rounded));
    }
    words[row] = word;
  }
  return less_bits(Floats{}, faults != 0 ? Floats{} + 1 : Floats{}) == 0;
}

// sums[c] += weight * (the sum of column c), for contiguous rows of a panel.
void add_count_sums(const std::uint8_t* counts, int rows, float weight, float* sums) {
  int totals[kPanel] = {};
  for (int row = 0; row < rows; ++row, counts += kPanel) {
    for (int c = 0; c < kPanel; ++c) totals[c] += counts[c];
  }
  for (int c = 0; c < kPanel; ++c) sums[c] += weight * float(totals[c]);
}

}  // namespace
}  // namespace dbn
