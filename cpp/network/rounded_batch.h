// A matrix of a batch's rows by a layer's units, rounded in two ways: by rows, for a product that
// sums over the units, and by columns, for the weights' gradient, which sums over the rows.
#pragma once

#include "units/states.h"
#include "weights/float_product.h"
#include "weights/rounding.h"

namespace dbn {

class RoundedBatch {
 public:
  // `side` is the one that the matrix takes in the weights' gradient, where its format is coarse:
  // the left for a layer's input, and the right for the gradient at its output.
  RoundedBatch(const IntegerFormat& row_format, Side side) : row_format_(row_format), side_(side) {}

  void assign(Team& team, const Matrix& values) {
    reshape(values.rows(), values.columns());
    const Range all{0, rows_};
    team.parallel_for(panels_in(units_), [&](int panel) {
      const Tile tile = values.tile(all, units_of(panel));
      of_rows_.measure_rows(tile, 0, panel);
      of_units_.measure_columns(tile, panel * kPanel, 0);
      of_units_.settle(column_format_, panel);
      column_format_.round_columns(tile, of_units_.of_columns(panel * kPanel), side_,
                                   dither_from(side_, 0, panel), by_columns(panel));
    });
    team.parallel_for(panels_in(rows_), [&](int panel) { of_rows_.settle(row_format_, panel); });
    team.parallel_for(panels_in(units_), [&](int panel) {
      row_format_.round_rows(
          values.tile(all, units_of(panel)), of_rows_.of_rows(0),
          side_ == Side::kRight ? dither_from(Side::kLeft, 0, panel * kPanel) : kNoDither,
          {&by_rows_[panel * panel_words()], words_in_panel_row(), rows_, words_in_panel_row()});
    });
  }

  int rows() const { return rows_; }
  const float* row_steps() const { return of_rows_.steps(); }
  const float* unit_steps(int panel) const { return of_units_.steps(panel * kPanel); }

  // Some rows, no more than a Preactivation has, by the units of some panels.
  Gathered<std::uint32_t> by_rows(Range rows, Range panels) const {
    const int units = std::min(units_, panels.end * kPanel) - panels.begin * kPanel;
    return {&by_rows_[panels.begin * panel_words() + rows.begin * words_in_panel_row()],
            row_offsets_, rows.size(), unit_word_offsets_.data(), words_for(row_format_, units)};
  }
  // Other threads have made much of that, and a product would wait for one cache line after
  // another.
  void fetch_rows(Range panels) const {
    for (auto word = panels.begin * panel_words(); word < panels.end * panel_words();
         word += kCacheLine / 4) {
      __builtin_prefetch(&by_rows_[word], 0, 2);
    }
  }
  // All rows by a panel of units, and its transpose.
  WordTile by_columns(int panel) const {
    return by_columns_.tile(panel, {0, words_for(column_format_, rows_)});
  }
  Gathered<std::uint32_t> transposed(int panel) const {
    return {by_columns_.at(panel, 0), unit_offsets_, units_of(panel).size(),
            row_word_offsets_.data(), words_for(column_format_, rows_)};
  }

 private:
  Range units_of(int panel) const { return block_of(units_, kPanel, panel); }
  int words_in_panel_row() const { return kPanel / row_format_.per_word; }
  std::ptrdiff_t panel_words() const { return std::ptrdiff_t{rows_} * words_in_panel_row(); }

  void reshape(int rows, int units) {
    if (rows == rows_ && units == units_) return;
    rows_ = rows;
    units_ = units;
    of_rows_.reshape(rows, units, panels_in(units));
    of_units_.reshape(units, rows, 1);
    at_least(by_rows_, panels_in(units) * panel_words());
    by_columns_.reshape(words_for(column_format_, rows), units);
    space_evenly(row_offsets_, Preactivation::kMostRows, words_in_panel_row());
    space_evenly(unit_offsets_, kPanel, 1);
    space_evenly(at_least(row_word_offsets_, rows), rows, kPanel);
    unit_word_offsets_.clear();
    for (int unit = 0; unit < units; unit += row_format_.per_word) {
      unit_word_offsets_.push_back(unit / kPanel * panel_words() +
                                   unit % kPanel / row_format_.per_word);
    }
  }

  const IntegerFormat &row_format_, &column_format_ = kernels().coarse;
  const Side side_;
  int rows_ = 0, units_ = 0;
  Roundings of_rows_, of_units_;
  Buffer<std::uint32_t> by_rows_;  // panel after panel
  std::ptrdiff_t row_offsets_[Preactivation::kMostRows];
  Buffer<std::ptrdiff_t> unit_word_offsets_;
  WordPanels by_columns_;
  std::ptrdiff_t unit_offsets_[kPanel];
  Buffer<std::ptrdiff_t> row_word_offsets_;
};

}  // namespace dbn
