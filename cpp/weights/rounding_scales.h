// How real values are rounded to int16 for a product.
//
// Each vector that will be a factor of a dot product is scaled to a Euclidean length of 32,000, and
// rounded. Every entry then fits an int16 and, by the Cauchy-Schwarz inequality, every sum fits an
// int32, whatever the sizes and signs of the values. Rounding changes a vector of n entries by
// about sqrt(n / 12) / 32,000 of its length: 0.03% for a thousand. bfloat16 would make that 0.17%.
#pragma once

#include <cmath>

#include "runtime/team.h"

namespace dbn {

struct Rounding {
  // Takes any bound on the square of the vector's length. The small term allows for squares that
  // were too small for a float.
  explicit Rounding(float squared_length)
      : step(std::sqrt(squared_length + 1e-30f) / 32000), scale(1 / step) {}
  // This one suits any `count` of the values together.
  static Rounding for_any(int count, float largest) {
    return Rounding(float(count) * largest * largest);
  }

  float step;   // the value of 1, once rounded
  float scale;  // its inverse
};

// The Rounding of each of several vectors, whose squared lengths are gathered in parts.
struct Roundings {
  void reshape(int parts, int vectors) {
    squares.reshape(parts, vectors);
    at_least(steps, padded(vectors) + kPanel);  // A kernel may read a panel from anywhere.
    at_least(scales, padded(vectors));
  }
  // Call for each panel of the vectors, once all their parts are known.
  void settle(int panel) {
    float totals[kPanel] = {};
    kernels().add_column_sums(squares.panel(panel, {0, squares.rows()}), 1, totals);
    for (int i = 0; i < kPanel; ++i) {
      const Rounding rounding(totals[i]);
      steps[panel * kPanel + i] = rounding.step;
      scales[panel * kPanel + i] = rounding.scale;
    }
  }

  Matrix squares;  // parts by vectors
  Buffer<float> steps, scales;
};

// The Rounding of each row and of each column of a matrix, which threads measure piece by piece.
struct RoundingScales {
  // Each panel of the matrix will be measured in so many pieces.
  void reshape(int row_count, int column_count, int pieces) {
    rows.reshape(panels_in(column_count), row_count);
    columns.reshape(pieces, column_count);
  }
  void measure(Tile values, int panel, int piece, int first_row) {
    kernels().sum_squares(values, rows.squares.row(panel) + first_row,
                          columns.squares.row(piece) + panel * kPanel);
  }
  // Call once every piece has been measured.
  void settle(Team& team) {
    team.for_each_panel(
        rows.squares.columns(), [&](int panel) { rows.settle(panel); }, columns.squares.columns(),
        [&](int panel) { columns.settle(panel); });
  }

  Scales by_row(Range some_rows) const { return {1, &rows.scales[some_rows.begin], nullptr}; }
  Scales by_column(int panel) const { return {1, nullptr, &columns.scales[panel * kPanel]}; }

  Roundings rows, columns;
};

// Rounds a tile's rows, two by two, into a right factor. Returns the number of pairs.
inline int round_row_pairs(Tile values, Scales scales, RowPairs out) {
  const Tile even{values.data, 2 * values.stride, divide_up(values.rows, 2), values.columns};
  const Tile odd{values.data + values.stride, 2 * values.stride, values.rows / 2, values.columns};
  kernels().round_pairs(even, odd, scales, out);
  return even.rows;
}

}  // namespace dbn
