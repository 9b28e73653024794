// A matrix of a batch's rows by a layer's units, rounded to int16 in two ways: by rows, for
// products that sum over the units, and by columns, for the weights' gradient, which sums over the
// rows.
#pragma once

#include "units/states.h"
#include "weights/float_product.h"
#include "weights/rounding_scales.h"

namespace dbn {

class RoundedBatch {
 public:
  void assign(Team& team, const Matrix& values) {
    reshape(values.rows(), values.columns());
    const Range all{0, rows_};
    team.parallel_for(panels_in(units_), [&](int panel) {
      scales_.measure(values.tile(all, units_of(panel)), panel, 0, 0);
    });
    scales_.settle(team);
    team.parallel_for(panels_in(units_), [&](int panel) {
      const Tile tile = values.tile(all, units_of(panel));
      kernels().round_rows(tile, scales_.by_row(all), by_rows_.tile(panel, all));
      round_row_pairs(tile, scales_.by_column(panel), right_factor(panel));
    });
  }

  int rows() const { return rows_; }
  const float* row_steps() const { return scales_.rows.steps.data(); }
  const float* unit_steps(int panel) const { return &scales_.columns.steps[panel * kPanel]; }

  // Some rows, no more than a Preactivation has, by the units of some panels.
  Gathered<std::int16_t> left_factor(Range rows, Range panels) const {
    const int units = std::min(units_, panels.end * kPanel) - panels.begin * kPanel;
    return {by_rows_.at(panels.begin, rows.begin), of_rows_, rows.size(), of_unit_pairs_.data(),
            divide_up(units, 2)};
  }
  // All rows by a panel of units, and its transpose.
  RowPairs right_factor(int panel) const {
    return by_columns_.tile(panel, {0, divide_up(rows_, 2)});
  }
  Gathered<std::int16_t> transposed_left_factor(int panel) const {
    return {reinterpret_cast<const std::int16_t*>(by_columns_.at(panel, 0)), of_units_,
            units_of(panel).size(), of_row_pairs_.data(), divide_up(rows_, 2)};
  }

 private:
  Range units_of(int panel) const { return block_of(units_, kPanel, panel); }

  void reshape(int rows, int units) {
    if (rows == rows_ && units == units_) return;
    rows_ = rows;
    units_ = units;
    scales_.reshape(rows, units, 1);
    by_rows_.reshape(rows, units);
    by_columns_.reshape(divide_up(rows, 2), units);
    space_evenly(of_rows_, Preactivation::kMostRows, kPanel);
    space_evenly(of_units_, kPanel, 2);
    space_evenly(at_least(of_row_pairs_, rows), rows, 2 * kPanel);
    of_unit_pairs_.clear();
    for (int unit = 0; unit < units; unit += 2) {
      of_unit_pairs_.push_back(unit / kPanel * by_rows_.panel_stride() + unit % kPanel);
    }
  }

  int rows_ = 0, units_ = 0;
  RoundingScales scales_;
  Panels<std::int16_t, kPanel> by_rows_;
  PairPanels by_columns_;
  // The first two are offsets within by_rows_, and the others within by_columns_.
  std::ptrdiff_t of_rows_[Preactivation::kMostRows];
  Buffer<std::ptrdiff_t> of_unit_pairs_;
  std::ptrdiff_t of_units_[kPanel];
  Buffer<std::ptrdiff_t> of_row_pairs_;
};

}  // namespace dbn
