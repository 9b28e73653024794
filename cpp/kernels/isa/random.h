// Random draws from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
//
// The key is (seed, layer) and the counter is (8 * panel + call, row, step, purpose): eight calls
// make the 32 words of one row of a panel. A binary unit takes 16 of those bits, in packed order,
// so the probability of a draw is off by at most 2^-17.
#pragma once

#include "kernels/isa/elementwise.h"

namespace dbn {
namespace {

// Call c leaves its four words at 2c, 2c + 1, 16 + 2c and 17 + 2c.
inline void random_words(Noise noise, int row, int panel, std::uint32_t* words) {
  constexpr int kCalls = kLanes / 2;
  constexpr std::uint64_t kCallNumbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  for (int call = 0; call < 8; call += kCalls) {
    // A 32-bit word lives in the low half of each 64-bit lane. The high half is ignored.
    Longs x0 = load<Longs>(kCallNumbers + call) + 8 * std::uint64_t(panel);
    Longs x1 = Longs{} + std::uint32_t(noise.same_in_every_row ? 0 : noise.first_row + row);
    Longs x2 = Longs{} + noise.step;
    Longs x3 = Longs{} + noise.purpose;
    Words key0 = Words{} + noise.seed, key1 = Words{} + noise.layer;
#pragma GCC unroll 10
    for (int round = 0; round < 10; ++round) {
      const Longs product0 = multiply_wide(x0, 0xD2511F53);
      const Longs product2 = multiply_wide(x2, 0xCD9E8D57);
      x0 = (product2 >> 32) ^ (x1 ^ (Longs)key0);
      x1 = product2;
      x2 = (product0 >> 32) ^ (x3 ^ (Longs)key1);
      x3 = product0;
      key0 += 0x9E3779B9;
      key1 += 0xBB67AE85;
    }
    store(words + 2 * call, (x0 & 0xFFFFFFFF) | (x1 << 32));
    store(words + 16 + 2 * call, (x2 & 0xFFFFFFFF) | (x3 << 32));
  }
}

// Calls body(row, column, uniform) for each vector of a tile. Uniforms are (k + 1/2) / 2^16.
template <class Body>
inline void for_each_uniform(int rows, Noise noise, int first_row, int panel, Body body) {
  const auto uniform = [](Words k) {
    return __builtin_convertvector((Ints)k, Floats) * 0x1p-16f + 0x1p-17f;
  };
  // Generating several rows first lets their long chains of multiplications overlap.
  constexpr int kRows = 16;
  std::uint32_t words[kRows][kPackedWords];
  for (int start = 0; start < rows; start += kRows) {
    const int count = rows - start < kRows ? rows - start : kRows;
    for (int r = 0; r < count; ++r) random_words(noise, first_row + start + r, panel, words[r]);
    for (int r = 0; r < count; ++r) {
#pragma GCC unroll 8
      for (int column = 0; column < kPackedWords; column += kLanes) {
        const Words pair = load<Words>(words[r] + column);
        body(start + r, column, uniform(pair & 0xFFFF));
        body(start + r, column + kPackedWords, uniform(pair >> 16));
      }
    }
  }
}

// Sets each bit of a tile one panel wide with the probability that probability_of(row, column)
// gives.
template <class ProbabilityOf>
inline void draw(int rows, Noise noise, int first_row, int panel, std::uint64_t* bits,
                 ProbabilityOf probability_of) {
  claim(bits, rows);
  std::uint64_t word = 0;
  for_each_uniform(rows, noise, first_row, panel, [&](int row, int column, Floats u) {
    if (column == 0) word = 0;
    word |= less_bits(u, probability_of(row, column)) << column;
    if (column == kPanel - kLanes) bits[row] = word;
  });
}

void draw_bits(Tile probabilities, Noise noise, int first_row, int panel, std::uint64_t* bits) {
  draw(probabilities.rows, noise, first_row, panel, bits,
       [&](int row, int column) { return load(row_of(probabilities, row) + column); });
}

// Draws bits whose probabilities are sigmoid(inputs + bias), and writes those to `means`.
void draw_logistic(Tile inputs, const float* bias, Tile means, Noise noise, int first_row,
                   int panel, std::uint64_t* bits) {
  draw(inputs.rows, noise, first_row, panel, bits, [&](int row, int column) {
    const Floats x = load(row_of(inputs, row) + column) + load(bias + column);
    const Floats mean = 1.0f / (1.0f + quick_power_of_two(x * -kLog2E));
    store(row_of(means, row) + column, mean);
    return mean;
  });
}

// Zeroes each value with probability 1 - keep, and divides the others by keep.
void dropout(Tile values, float keep, Noise noise, int first_row, int panel) {
  const float scale = 1 / keep;
  for_each_uniform(values.rows, noise, first_row, panel, [&](int row, int column, Floats u) {
    float* x = row_of(values, row) + column;
    store(x, u < keep ? load(x) * scale : Floats{});
  });
}

// Uniforms (k + 1/2) / 2^23. A panel takes the words of two.
void uniforms(Noise noise, int row, int first_panel, int panels, float* out) {
  std::uint32_t words[kPackedWords];
  for (int half = 0; half < 2 * panels; ++half, out += kPackedWords) {
    random_words(noise, row, 2 * first_panel + half, words);
    for (int i = 0; i < kPackedWords; i += kLanes) {
      const Ints k = (Ints)(load<Words>(words + i) >> 9);
      store(out + i, __builtin_convertvector(k, Floats) * 0x1p-23f + 0x1p-24f);
    }
  }
}

// Box and Muller: for uniform u and t, sqrt(-2 log u) times the cosine and the sine of 2 pi t are
// two independent standard normals.
void normals(Noise noise, int row, int first_panel, int panels, float* out) {
  uniforms(noise, row, first_panel, panels, out);
  for (float* panel = out; panel < out + panels * kPanel; panel += kPanel) {
    for (int i = 0; i < kPackedWords; i += kLanes) {
      const Floats log_u = logarithm(load(panel + i));
      const Floats radius = square_root(log_u < 0 ? -2.0f * log_u : Floats{});
      // Taylor's series for a quarter of the angle, which is then doubled twice.
      const Floats x = (load(panel + i + kPackedWords) - 0.5f) * 1.57079633f, q = x * x;
      const Floats sine = x * (1 + q * (-1 / 6.0f + q * (1 / 120.0f - q * (1 / 5040.0f))));
      const Floats cosine =
          1 + q * (-0.5f + q * (1 / 24.0f + q * (q * (1 / 40320.0f) - 1 / 720.0f)));
      const Floats sine2 = 2 * sine * cosine, cosine2 = 1 - 2 * sine * sine;
      store(panel + i, radius * (1 - 2 * sine2 * sine2));
      store(panel + i + kPackedWords, radius * 2 * sine2 * cosine2);
    }
  }
}

}  // namespace
}  // namespace dbn
