// Vector types as wide as the target's registers, and the few operations on them that the GCC and
// Clang vector extensions lack. Everything under isa/ has internal linkage, so the copies
// compiled for different instruction sets never meet.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "kernels/kernels.h"

namespace dbn {
namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * kLanes)));
using Words = std::uint32_t __attribute__((vector_size(4 * kLanes)));
using Halves = std::uint16_t __attribute__((vector_size(4 * kLanes)));
using Shorts = std::int16_t __attribute__((vector_size(2 * kLanes)));
using Bytes = std::int8_t __attribute__((vector_size(kLanes)));
using Longs = std::uint64_t __attribute__((vector_size(4 * kLanes)));

constexpr int kPanelVectors = kPanel / kLanes;
constexpr int kPackedVectors = kPackedWords / kLanes;

template <class Vector = Floats>
inline Vector load(const void* source) {
  Vector vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class Vector>
inline void store(void* destination, Vector vector) {
  std::memcpy(destination, &vector, sizeof vector);
}

// Access to a whole vector, or to the few floats that end a row (the other lanes read as zero).
struct Whole {
  Floats read(const float* source) const { return load(source); }
  void write(float* destination, Floats values) const { store(destination, values); }
};

struct Part {
  int count;
#ifdef __AVX512F__
  __mmask16 mask() const { return __mmask16((1 << count) - 1); }
  Floats read(const float* source) const { return _mm512_maskz_loadu_ps(mask(), source); }
  void write(float* destination, Floats values) const {
    _mm512_mask_storeu_ps(destination, mask(), values);
  }
#else
  Floats read(const float* source) const {
    Floats values{};
    std::memcpy(&values, source, count * sizeof(float));
    return values;
  }
  void write(float* destination, Floats values) const {
    std::memcpy(destination, &values, count * sizeof(float));
  }
#endif
};

// Calls body(column, access) for each vector of a row of any length.
template <class Body>
inline void for_each_vector(int columns, Body body) {
  int column = 0;
  for (; column + kLanes <= columns; column += kLanes) body(column, Whole{});
  if (column < columns) body(column, Part{columns - column});
}

template <class Entry>
inline Entry* row_of(TileOf<Entry> tile, int row) {
  return tile.data + row * tile.stride;
}

// Asks early for the right to write to words of bits, which other cores have probably read.
inline void claim(const std::uint64_t* words, int count) {
  for (int i = 0; i < count; i += kCacheLine / sizeof *words) __builtin_prefetch(words + i, 1);
}

inline int at_most(int limit, int count) { return count < limit ? count : limit; }

// Each lane of a and b holds two int16. Adds the two products to that lane of `sums`.
inline Ints add_pair_products(Ints sums, Words a, Words b) {
#if defined(__AVX512VNNI__)
  // Given the intrinsic, GCC copies every sum to another register and back.
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
#elif defined(__AVX512F__)
  return sums + (Ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return sums + (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
  return sums + (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
  const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
  return sums + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
  return sums + ((Ints)(a << 16) >> 16) * ((Ints)(b << 16) >> 16) +
         ((Ints)a >> 16) * ((Ints)b >> 16);
#endif
}

// The 64-bit products of the low halves of `a`'s lanes with `b`.
inline Longs multiply_wide(Longs a, std::uint32_t b) {
  const Longs factor = Longs{} + b;
#if defined(__AVX512F__)
  return (Longs)_mm512_maskz_mul_epu32(0xFF, (__m512i)a, (__m512i)factor);
#elif defined(__AVX2__)
  return (Longs)_mm256_mul_epu32((__m256i)a, (__m256i)factor);
#elif defined(__x86_64__)
  return (Longs)_mm_mul_epu32((__m128i)a, (__m128i)factor);
#else
  return (a & 0xFFFFFFFF) * factor;
#endif
}

// One bit per lane, set where a < b.
inline std::uint64_t less_bits(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps((__m256)(a < b));
#elif defined(__x86_64__)
  return _mm_movemask_ps((__m128)(a < b));
#else
  const Ints bits = (a < b) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

// These two return b where either is NaN.
inline Floats lesser(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_maskz_min_ps(0xFFFF, a, b);
#elif defined(__AVX2__)
  return _mm256_min_ps(a, b);
#else
  return a < b ? a : b;
#endif
}

inline Floats greater(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_maskz_max_ps(0xFFFF, a, b);
#elif defined(__AVX2__)
  return _mm256_max_ps(a, b);
#else
  return a > b ? a : b;
#endif
}

// Keeps x within +-limit. NaN stays NaN.
inline Floats within(float limit, Floats x) {
  return greater(Floats{} - limit, lesser(Floats{} + limit, x));
}

inline Floats square_root(Floats x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xFFFF, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(x);
#else
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
#endif
}

// Returns the low bits of each lane, as Shorts or as Bytes.
template <class Narrow>
inline Narrow narrowed(Ints x) {
#ifdef __AVX512F__
  if constexpr (std::is_same_v<Narrow, Bytes>) {
    return (Bytes)_mm512_maskz_cvtepi32_epi8(0xFFFF, (__m512i)x);
  } else {
    return (Shorts)_mm512_maskz_cvtepi32_epi16(0xFFFF, (__m512i)x);
  }
#else
  return __builtin_convertvector(__builtin_convertvector(x, Shorts), Narrow);
#endif
}

// Picks lanes from the concatenation of a and b.
template <int... Lane>
inline Words shuffle(Words a, Words b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Lane...);
#else
  return __builtin_shuffle(a, b, Words{Lane...});
#endif
}

template <int Apart = kLanes / 2, int... Lane>
inline float sum_of_lanes(Floats x, std::integer_sequence<int, Lane...> lanes) {
  x += (Floats)shuffle<(Lane ^ Apart)...>((Words)x, Words{});
  if constexpr (Apart > 1) return sum_of_lanes<Apart / 2>(x, lanes);
  return x[0];
}
inline float sum_of_lanes(Floats x) {
  return sum_of_lanes(x, std::make_integer_sequence<int, kLanes>{});
}

// Tracks the largest |x|. Comparing bit patterns ranks NaN above infinity, so it is never lost.
struct Largest {
  Ints bits{};
  void include(Floats x) {
    const Ints magnitude = (Ints)x & INT32_MAX;
    bits = magnitude > bits ? magnitude : bits;
  }
  float value() const {
    int best = 0;
    for (int lane = 1; lane < kLanes; ++lane) best = bits[lane] > bits[best] ? lane : best;
    return ((Floats)bits)[best];
  }
};

// Adding 1.5 * 2^23 rounds a float to the nearest integer and leaves that integer in its low bits.
constexpr float kRounder = 12582912.0f;

// Rounds two vectors to int16, and puts them in the low and the high halves of the words.
inline Words rounded_pair(Floats low, Floats high) {
  return ((Words)(low + kRounder) & 0xFFFF) | ((Words)(high + kRounder) << 16);
}

}  // namespace
}  // namespace dbn
