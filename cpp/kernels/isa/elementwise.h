// The logistic function and its relatives, and reductions, on tiles of any shape.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

// exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, where Taylor's series to r^6 is good to 2e-7.
// x is clamped to +-87, which keeps the result a normal float. NaN stays NaN.
inline Floats exponential(Floats x) {
  x = within(87, x);
  const Floats rounded = x * 1.44269504f + kRounder;
  const Floats n = rounded - kRounder;
  const Floats r = x - n * 0.693359375f + n * 2.12194440e-4f;  // ln 2 in two parts
  Floats series = r * (1.0f / 720) + 1.0f / 120;
  series = ((((series * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1.0f) * r + 1.0f;
  return series * (Floats)(((Words)rounded + 127) << 23);
}

// 2^x for sampling, where an error of 3 parts in a million, far below the step of a 16-bit draw, is
// worth half the time. x is clamped to +-125.
inline Floats quick_power_of_two(Floats x) {
  x = within(125, x);
  const Floats rounded = x + (kRounder + 127), r = x - (rounded - (kRounder + 127));
  const Floats series =
      (((r * 9.5700967e-3f + 5.5917860e-2f) * r + 2.4024745e-1f) * r + 6.9312181e-1f) * r +
      9.9999926e-1f;
  return series * (Floats)((Words)rounded << 23);
}
constexpr float kLog2E = 1.44269504f;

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

template <class Stored>
void rescale(const Stored* values, int count, float scale, float offset, float* out) {
#pragma omp simd
  for (int i = 0; i < count; ++i) out[i] = values[i] * scale + offset;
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

// Long sums are taken in stretches of so many values.
constexpr int kStretch = 16 * kLanes;

// The sum of log(1 + exp(x)), accumulated in float64.
double softplus_sum(const float* values, int count) {
  double total = 0;
  for (int first = 0; first < count; first += kStretch) {
    alignas(64) float terms[kStretch];
    const int length = at_most(kStretch, count - first);
    for_each_vector(length, [&](int column, auto access) {
      const Floats x = access.read(values + first + column);
      store(terms + column, greater(Floats{}, x) + log_one_plus(exponential(lesser(-x, x))));
    });
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < length; ++i) total += terms[i];
  }
  return total;
}

// Each stretch is summed in float32, and their sums in float64, so errors do not grow with `count`.
double sum(const float* values, int count) {
  double total = 0;
  for (int first = 0; first < count; first += kStretch) {
    Floats lanes{};
    for_each_vector(at_most(kStretch, count - first), [&](int column, auto access) {
      lanes += access.read(values + first + column);
    });
    total += sum_of_lanes(lanes);
  }
  return total;
}

// Turns x into total * exp(x) / sum exp(x), in place, and returns the logarithm of that sum.
double softmax(float* values, int count, float total) {
  float largest = values[0];
#pragma omp simd reduction(max : largest)
  for (int i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  for_each_vector(count, [&](int column, auto access) {
    access.write(values + column, exponential(access.read(values + column) - largest));
  });
  const double whole = sum(values, count);
  const float share = float(total / whole);
  for (int i = 0; i < count; ++i) values[i] *= share;
  return largest + __builtin_log(whole);
}

double dot(const float* a, const float* b, int count) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < count; ++i) total += double{a[i]} * b[i];
  return total;
}

// Each lane's largest value, in the vectors from `first` up to `end`.
inline Floats largest_down(const float* first, const float* end, std::ptrdiff_t stride) {
  Floats largest = load(first);
  for (const float* x = first; x < end; x += stride) largest = greater(load(x), largest);
  return largest;
}

// Each lane's largest x, and its sum of exp(x - largest).
struct Softmax {
  Floats largest, sum;
  // The logarithm alone would make a number of NaN.
  Floats log_total() const { return sum == sum ? largest + logarithm(sum) : sum; }
};

// Takes a softmax in each lane, over the vectors from `first` up to `end`, in place.
inline Softmax softmax_down(float* first, float* end, std::ptrdiff_t stride) {
  const Floats largest = largest_down(first, end, stride);
  Floats sum{};
  for (float* x = first; x < end; x += stride) {
    store(x, exponential(load(x) - largest));
    sum += load(x);
  }
  const Floats share = 1.0f / sum;
  for (float* x = first; x < end; x += stride) store(x, load(x) * share);
  return {largest, sum};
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

// out = values + row, in each row. `out` may be `values`.
void add_to_each_row(Tile values, const float* row, Tile out) {
  for (int r = 0; r < values.rows; ++r) {
    for_each_vector(values.columns, [&](int column, auto access) {
      access.write(row_of(out, r) + column,
                   access.read(row_of(values, r) + column) + access.read(row + column));
    });
  }
}

// Adds consecutive values to the rows of a tile.
void add_to_rows(const float* values, Tile out) {
  for (int row = 0; row < out.rows; ++row, values += out.columns) {
    float* sums = row_of(out, row);
    int i = 0;
    for (; i + kLanes <= out.columns; i += kLanes)
      store(sums + i, load(sums + i) + load(values + i));
    for (; i < out.columns; ++i) sums[i] += values[i];
  }
}

float largest_magnitude(Tile values) {
  Largest largest;
  for (int row = 0; row < values.rows; ++row) {
    Largest of_row;  // Rows then need not wait for each other.
    for_each_vector(values.columns, [&](int column, auto access) {
      of_row.include(access.read(row_of(values, row) + column));
    });
    largest.include((Floats)of_row.bits);
  }
  return largest.value();
}

}  // namespace
}  // namespace dbn
