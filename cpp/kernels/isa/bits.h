// Binary states, one bit each: listing, transposing, counting and expanding them.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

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

// Lists the set bits of `count` words that lie `stride` apart, and returns how many there are.
// It has no branch that depends on the bits, which no predictor could learn.
int list_bits(const std::uint64_t* words, std::ptrdiff_t stride, int count,
              std::uint16_t* positions) {
  using Eight = std::uint16_t __attribute__((vector_size(16)));
  std::uint16_t* end = positions;
  Eight base{};
  for (int i = 0; i < count; ++i) {
    std::uint64_t word = words[i * stride];
#pragma GCC unroll 8
    for (int byte = 0; byte < 8; ++byte, word >>= 8, base += 8) {
      store(end, load<Eight>(kByteTable.positions[word & 0xFF]) + base);
      end += kByteTable.counts[word & 0xFF];
    }
  }
  return int(end - positions);
}

// Exchanges the off-diagonal quarters of every square of side 2 * Side.
template <int Side>
inline void exchange_bit_squares(std::uint64_t* words) {
  constexpr std::uint64_t kLow = ~std::uint64_t{0} / ((std::uint64_t{1} << Side) + 1);
  for (int start = 0; start < kPanel; start += 2 * Side) {
    for (int i = start; i < start + Side; ++i) {
      const std::uint64_t difference = ((words[i] >> Side) ^ words[i + Side]) & kLow;
      words[i] ^= difference << Side;
      words[i + Side] ^= difference;
    }
  }
  if constexpr (Side > 1) exchange_bit_squares<Side / 2>(words);
}

// Transposes up to 64 words, as a square of bits whose missing rows are zero, into 64 words.
void transpose_bits(const std::uint64_t* words, int count, std::uint64_t* transposed) {
  std::memset(transposed, 0, kPanel * sizeof *words);
  std::memcpy(transposed, words, count * sizeof *words);
  exchange_bit_squares<kPanel / 2>(transposed);
}

// sums[c] += weight * (the number of words whose bit c is set).
void add_bit_counts(const std::uint64_t* words, int count, float weight, float* sums) {
  int counts[kPanel] = {};
  std::uint64_t columns[kPanel];
  for (int start = 0; start < count; start += kPanel) {
    transpose_bits(words + start, count - start < kPanel ? count - start : kPanel, columns);
    for (int c = 0; c < kPanel; ++c) counts[c] += __builtin_popcountll(columns[c]);
  }
  for (int c = 0; c < kPanel; ++c) sums[c] += weight * float(counts[c]);
}

// `values` where a word's bits from `column` on are set, and zero elsewhere.
inline Floats where_on(std::uint64_t word, int column, Floats values) {
  Words lane_bit;
  for (int lane = 0; lane < kLanes; ++lane) lane_bit[lane] = 1u << lane;
  return (lane_bit & std::uint32_t(word >> column)) != 0 ? values : Floats{};
}

// For each row, the sum of values + bias over the columns whose bit is set.
void sum_where_on(Tile values, const float* bias, const std::uint64_t* words, float* sums) {
  for (int row = 0; row < values.rows; ++row) {
    Floats lanes{};
    for (int column = 0; column < kPanel; column += kLanes) {
      lanes +=
          where_on(words[row], column, load(row_of(values, row) + column) + load(bias + column));
    }
    float sum = 0;
    for (int lane = 0; lane < kLanes; ++lane) sum += lanes[lane];
    sums[row] = sum;
  }
}

void from_bits(const std::uint64_t* words, Tile out) {
  for (int row = 0; row < out.rows; ++row) {
    for (int column = 0; column < kPanel; column += kLanes) {
      store(row_of(out, row) + column, where_on(words[row], column, Floats{} + 1.0f));
    }
  }
}

}  // namespace
}  // namespace dbn
