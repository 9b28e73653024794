// The inputs of a network on a table. Each column has one code, which stands for several units:
//
//     a number:     its value, and a ramp between each two of its knots, which rises from 0 to 1
//                   (the piecewise-linear encoding of Gorishniy et al., 2022);
//     a category:   one unit for each, which is 1 or 0;
//     any other:    its value alone.
//
// Every unit has its mean taken off, and a missing cell leaves them all at 0.
//
// The units are never written out. What a number adds to the first layer's input is linear between
// two knots, so it is interpolated in a table with a row for each knot. That takes two rows of
// weights, however many ramps there are.
#pragma once

#include "runtime/matrix.h"

namespace dbn {

class Ramps {
 public:
  struct Column {
    int categories;            // 0 for a number
    std::vector<float> knots;  // rising; none or at least two
    std::vector<float> means;  // of its units
  };
  // Where some rows' codes lie in their columns' tables.
  class Places;

  explicit Ramps(std::vector<Column> columns);

  int columns() const { return int(columns_.size()); }
  int units() const { return first_units_.back(); }
  int table_rows() const { return first_rows_.back(); }
  Range units_of(int column) const { return {first_units_[column], first_units_[column + 1]}; }
  Range rows_of(int column) const { return {first_rows_[column], first_rows_[column + 1]}; }
  // Describes a column to the kernels, with the gains of its value and of its other units.
  ColumnUnits describe(int column, const float* gains) const;

  // Finds the places of these codes, rows by columns. They become the rows from `first_row` on,
  // which must be a multiple of kBlockRows.
  void locate(Tile codes, int first_row, Places& places) const;
  Lookups lookups(const Places& places, int column, Range rows) const;

 private:
  std::vector<Column> columns_;  // with one more knot beyond each end, where only the value rises
  std::vector<int> first_units_{0}, first_rows_{0};
};

class Ramps::Places {
 public:
  void reshape(int rows, int columns) {
    lower_.reshape(columns, rows);
    upper_.reshape(columns, rows);
    stride_ = in_whole_lines(rows);
    at_least(rows_, columns * stride_);
  }

 private:
  friend class Ramps;
  Matrix lower_, upper_;  // columns by rows
  Buffer<std::int32_t> rows_;
  std::ptrdiff_t stride_ = 0;
};

}  // namespace dbn
