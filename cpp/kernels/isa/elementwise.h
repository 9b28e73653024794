// The logistic function and its relatives, and reductions, on tiles of any shape.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

// exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, where Taylor's series to r^6 is good to 2e-7.
// x is clamped to +-87, which keeps the result a normal float. NaN stays NaN.
inline Floats exponential(Floats x) {
  const Floats limit = Floats{} + 87.0f;
  x = limit < x ? limit : x;
  x = -limit > x ? -limit : x;
  const Floats rounded = x * 1.44269504f + kRounder;
  const Floats n = rounded - kRounder;
  const Floats r = x - n * 0.693359375f + n * 2.12194440e-4f;  // ln 2 in two parts
  Floats series = r * (1.0f / 720) + 1.0f / 120;
  series = ((((series * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1.0f) * r + 1.0f;
  return series * (Floats)(((Words)rounded + 127) << 23);
}

// log(1 + t) = 2 atanh(t / (2 + t)). For t in 0..1 seven terms are good to 1e-8.
inline Floats log_one_plus(Floats t) {
  const Floats s = t / (2.0f + t), q = s * s;
  Floats series = q * (1.0f / 13) + 1.0f / 11;
  series = ((((series * q + 1.0f / 9) * q + 1.0f / 7) * q + 1.0f / 5) * q + 1.0f / 3) * q + 1.0f;
  return 2.0f * s * series;
}

// The natural logarithm of positive x.
inline Floats logarithm(Floats x) {
  const Floats mantissa = (Floats)(((Ints)x & 0x7FFFFF) | 0x3F800000);
  const Floats exponent = __builtin_convertvector(((Ints)x >> 23) - 127, Floats);
  return exponent * 0.693147181f + log_one_plus(mantissa - 1.0f);
}

void from_bytes(const std::uint8_t* bytes, int count, float scale, float offset, float* out) {
#pragma omp simd
  for (int i = 0; i < count; ++i) out[i] = bytes[i] * scale + offset;
}

// out = 1 / (1 + exp(-(preactivation + bias))). `out` may be `preactivation`, and `bias` null.
void sigmoid(Tile preactivation, const float* bias, Tile out) {
  for (int row = 0; row < preactivation.rows; ++row) {
    for_each_vector(preactivation.columns, [&](int column, auto access) {
      Floats x = access.read(row_of(preactivation, row) + column);
      if (bias) x += access.read(bias + column);
      access.write(row_of(out, row) + column, 1.0f / (1.0f + exponential(-x)));
    });
  }
}

// The sum of log(1 + exp(x)), accumulated in float64.
double softplus_sum(const float* values, int count) {
  double sums[kLanes] = {};
  for_each_vector(count, [&](int column, auto access) {
    const Floats x = access.read(values + column);
    const Floats terms = (x < 0 ? Floats{} : x) + log_one_plus(exponential(x < 0 ? x : -x));
    float kept[kLanes] = {};
    access.write(kept, terms);
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += kept[lane];
  });
  double total = 0;
  for (double sum : sums) total += sum;
  return total;
}

// Turns x into exp(x) / sum exp(x), in place, and returns the logarithm of that sum.
double softmax(float* values, int count) {
  float largest = values[0];
#pragma omp simd reduction(max : largest)
  for (int i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  for_each_vector(count, [&](int column, auto access) {
    access.write(values + column, exponential(access.read(values + column) - largest));
  });
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < count; ++i) total += values[i];
  const float share = float(1 / total);
  for (int i = 0; i < count; ++i) values[i] *= share;
  return largest + __builtin_log(total);
}

// Carries a gradient back through dropout and the sigmoid. A kept activation is a = s / keep, whose
// derivative is a (1 - keep a); that is zero for a dropped one too, so no mask is stored.
void sigmoid_backward(Tile gradient, Tile activation, float keep) {
  for (int row = 0; row < gradient.rows; ++row) {
    for_each_vector(gradient.columns, [&](int column, auto access) {
      float* g = row_of(gradient, row) + column;
      const Floats a = access.read(row_of(activation, row) + column);
      access.write(g, access.read(g) * a * (1.0f - keep * a));
    });
  }
}

void add_column_sums(Tile values, float weight, float* sums) {
  for_each_vector(values.columns, [&](int column, auto access) {
    Floats sum{};
    for (int row = 0; row < values.rows; ++row) sum += access.read(row_of(values, row) + column);
    access.write(sums + column, access.read(sums + column) + weight * sum);
  });
}

float largest_magnitude(Tile values) {
  Largest largest;
  for (int row = 0; row < values.rows; ++row) {
    for_each_vector(values.columns, [&](int column, auto access) {
      largest.include(access.read(row_of(values, row) + column));
    });
  }
  return largest.value();
}

}  // namespace
}  // namespace dbn
