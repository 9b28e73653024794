// How real values are rounded to integers for a product.
//
// Each vector that will be a factor of a dot product has a step of its own, which its largest
// magnitude is a fixed number of. That number fits the format, and is small enough for any sum of
// products to fit an int32, whatever the sizes and signs of the values. In int16 it is 1,448 for
// sums of 1,024 terms, where bfloat16 would have 128 to 256.
#pragma once

#include <cmath>

#include "runtime/team.h"

namespace dbn {

struct Rounding {
  // Takes the largest magnitude in the vector, and the number of terms in each of its sums.
  Rounding(const IntegerFormat& format, float largest, int terms)
      : step((largest + 1e-30f) / levels(format, terms)), scale(1 / step) {}
  static float levels(const IntegerFormat& format, int terms) {
    constexpr float kMargin = 0.02f;  // The largest value plus half a step must not be rounded up.
    return std::min(format.limit, float(int(std::sqrt(INT32_MAX / double(terms))))) - kMargin;
  }

  float step;   // the value of 1, once rounded
  float scale;  // its inverse
};

// A gradient often has a few large entries and very many small ones: one row of a rare class among
// common rows, or the true class among thousands. Rounded to the nearest step the small ones would
// all be lost, though together they balance the large. So the factors of a gradient are dithered.
// Multiples of an irrational number spread the dither evenly, and each side has its own number.
inline Dither dither_from(Side side, int first_row, int first_column) {
  const std::uint32_t per_row = side == Side::kLeft ? 0x9E3779B9 : 0xC13FA9A9;
  constexpr std::uint32_t kPerColumn = 0x6A09E667;
  return {first_row * per_row + first_column * kPerColumn, per_row, kPerColumn};
}
constexpr Dither kNoDither{};

// Writes the Rounding of several vectors.
inline void find_roundings(const IntegerFormat& format, const float* largest, int vectors,
                           int terms, float* steps, float* scales) {
  for (int i = 0; i < vectors; ++i) {
    const Rounding rounding(format, largest[i], terms);
    steps[i] = rounding.step;
    scales[i] = rounding.scale;
  }
}

// The Rounding of each row, or of each column, of a matrix that threads measure in parts.
class Roundings {
 public:
  void reshape(int vectors, int terms, int parts) {
    terms_ = terms;
    largest_.reshape(parts, vectors);
    at_least(steps_, padded(vectors) + kPanel);  // A kernel may read a panel from anywhere.
    at_least(scales_, padded(vectors));
  }

  // These measure one part of some vectors, from number `first` on.
  void measure_rows(Tile values, int first, int part) {
    kernels().include_row_magnitudes(values, cleared(first, values.rows, part));
  }
  void measure_columns(Tile values, int first, int part) {
    kernels().include_column_magnitudes(values, cleared(first, values.columns, part));
  }
  // Call for each panel of the vectors, once all their parts have been measured.
  void settle(const IntegerFormat& format, int panel) {
    float largest[kPanel] = {};
    kernels().include_column_magnitudes(largest_.panel(panel, {0, largest_.rows()}), largest);
    find_roundings(format, largest, kPanel, terms_, &steps_[panel * kPanel],
                   &scales_[panel * kPanel]);
  }

  const float* steps(int first = 0) const { return &steps_[first]; }
  Scales of_rows(int first) const { return {1, &scales_[first], nullptr}; }
  Scales of_columns(int first) const { return {1, nullptr, &scales_[first]}; }

 private:
  float* cleared(int first, int count, int part) {
    return std::fill_n(largest_.row(part) + first, count, 0.0f) - count;
  }

  int terms_ = 0;
  Matrix largest_;  // parts by vectors
  Buffer<float> steps_, scales_;
};

// Returns the number of words that so many values take.
inline int words_for(const IntegerFormat& format, int values) {
  return divide_up(values, format.per_word);
}

}  // namespace dbn
