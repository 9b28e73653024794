// Piecewise-linear functions of a number, held as tables of their values at knots. A row of a table
// is one panel wide, and a bare pointer is to contiguous rows.
#pragma once

#include "kernels/isa/simd.h"

namespace dbn {
namespace {

// One row of a panel, in registers.
struct PanelRow {
  Floats vectors[kPanelVectors] = {};

  PanelRow() = default;
  explicit PanelRow(const float* row) {
#pragma GCC unroll 16
    for (int i = 0; i < kPanelVectors; ++i) vectors[i] = load(row + i * kLanes);
  }
  void write(float* row) const {
#pragma GCC unroll 16
    for (int i = 0; i < kPanelVectors; ++i) store(row + i * kLanes, vectors[i]);
  }
  PanelRow plus(float factor, const PanelRow& other) const {
    PanelRow sum;
#pragma GCC unroll 16
    for (int i = 0; i < kPanelVectors; ++i) sum.vectors[i] = vectors[i] + factor * other.vectors[i];
    return sum;
  }
  PanelRow times(float factor) const {
    PanelRow product;
#pragma GCC unroll 16
    for (int i = 0; i < kPanelVectors; ++i) product.vectors[i] = factor * vectors[i];
    return product;
  }
  Floats dot(const PanelRow& other) const {
    Floats sums{};
#pragma GCC unroll 16
    for (int i = 0; i < kPanelVectors; ++i) sums += vectors[i] * other.vectors[i];
    return sums;
  }
};

// Finds the two knots around each value, or the outermost two, and the weights that interpolate
// between them. NaN gets no weight. The values are in `out.lower`, padded to whole vectors.
void locate_among_knots(const float* knots, int knot_count, Lookups out) {
  for (int i = 0; i < out.count; i += kLanes) {
    const Floats values = load(out.lower + i);
    Floats below = Floats{} + knots[0], above = Floats{} + knots[1];
    Ints rows{};
    for (int k = 1; k + 1 < knot_count; ++k) {
      const Ints past = values >= knots[k];
      below = past ? Floats{} + knots[k] : below;
      above = past ? Floats{} + knots[k + 1] : above;
      rows = past ? rows + 1 : rows;
    }
    const Floats way = (values - below) / (above - below);
    store(out.rows + i, rows);
    store(out.lower + i, values == values ? 1 - way : Floats{});
    store(out.upper + i, values == values ? way : Floats{});
  }
}

// Adds to each row of `out` what its lookup finds in the table.
void add_from_table(const float* table, Lookups lookups, Tile out) {
  for (int i = 0; i < lookups.count; ++i) {
    const float* found = table + std::ptrdiff_t{lookups.rows[i]} * kPanel;
    PanelRow sum = PanelRow(row_of(out, i)).plus(lookups.lower[i], PanelRow(found));
    if (lookups.upper) sum = sum.plus(lookups.upper[i], PanelRow(found + kPanel));
    sum.write(row_of(out, i));
  }
}

// The transpose of that: adds each row of `values` to the rows of the table that its lookup names.
void add_to_table(Tile values, Lookups lookups, float* table) {
  for (int i = 0; i < lookups.count; ++i) {
    float* found = table + std::ptrdiff_t{lookups.rows[i]} * kPanel;
    const PanelRow row(row_of(values, i));
    const float lower = lookups.lower[i], upper = lookups.upper ? lookups.upper[i] : 0;
    PanelRow(found).plus(lower, row).write(found);
    if (lookups.upper) PanelRow(found + kPanel).plus(upper, row).write(found + kPanel);
  }
}

// The chain rule through `add_from_table`, for the numbers that were located. Adds to the one
// column of `out` the product of each row of `gradient` with the table's slope at that row's
// number.
void add_slopes(const float* table, const float* knots, Lookups lookups, Tile gradient, Tile out) {
  for (int i = 0; i < lookups.count; ++i) {
    if (lookups.lower[i] == 0 && lookups.upper[i] == 0) continue;  // a missing cell
    const int knot = lookups.rows[i];
    const float* found = table + std::ptrdiff_t{knot} * kPanel;
    const PanelRow rise = PanelRow(found + kPanel).plus(-1, PanelRow(found));
    const float run = knots[knot + 1] - knots[knot];
    *row_of(out, i) += sum_of_lanes(rise.dot(PanelRow(row_of(gradient, i)))) / run;
  }
}

inline PanelRow weighted_sum(const float* rows, const float* factors, int count) {
  PanelRow sum;
  for (int i = 0; i < count; ++i) sum = sum.plus(factors[i], PanelRow(rows + i * kPanel));
  return sum;
}

// Writes a column's table: for each category or knot, the sum of its centred units times their
// weights and gains. At knot k, ramps 1 to k - 1 are at 1, and the others at 0.
void tabulate(ColumnUnits units, const float* weights, float* table) {
  const int first = units.knots ? 1 : 0;
  PanelRow level = weighted_sum(weights + first * kPanel, units.means + first, units.count - first)
                       .times(-units.gains[1]);
  if (!units.knots) {
    for (int k = 0; k < units.count; ++k) {
      level.plus(units.gains[1], PanelRow(weights + k * kPanel)).write(table + k * kPanel);
    }
    return;
  }
  const PanelRow slope = PanelRow(weights).times(units.gains[0]);
  for (int k = 0; k < units.count + 2; ++k) {
    if (k >= 2 && k <= units.count)
      level = level.plus(units.gains[1], PanelRow(weights + (k - 1) * kPanel));
    level.plus(units.knots[k] - units.means[0], slope).write(table + k * kPanel);
  }
}

// The chain rule through `tabulate`. From the table's gradient, writes that of the weights, and
// adds to those of the two gains.
void untabulate(ColumnUnits units, const float* weights, const float* of_table, float* of_weights,
                float* of_gains) {
  const int first = units.knots ? 1 : 0, rows = units.count + 2 * first;
  PanelRow total, of_slope;
  for (int k = 0; k < rows; ++k) {
    const PanelRow row(of_table + k * kPanel);
    total = total.plus(1, row);
    if (units.knots) of_slope = of_slope.plus(units.knots[k] - units.means[0], row);
  }
  Floats of_gain{};
  PanelRow where_on;  // the sum over the rows of the table in which a unit is 1
  if (units.knots) {
    of_gains[0] += sum_of_lanes(of_slope.dot(PanelRow(weights)));
    of_slope.times(units.gains[0]).write(of_weights);
    where_on = PanelRow(of_table + (rows - 1) * kPanel);
  }
  for (int unit = units.count - 1; unit >= first; --unit) {
    const PanelRow row(of_table + (unit + first) * kPanel);
    where_on = units.knots ? where_on.plus(1, row) : row;
    const PanelRow centred = where_on.plus(-units.means[unit], total);
    of_gain += centred.dot(PanelRow(weights + unit * kPanel));
    centred.times(units.gains[1]).write(of_weights + unit * kPanel);
  }
  of_gains[1] += sum_of_lanes(of_gain);
}

}  // namespace
}  // namespace dbn
