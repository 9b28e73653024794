// How a table's codes, one for each column, become visible units. A column of thousands of
// categories thus takes four bytes a row until the row is read.
#pragma once

#include <cmath>

#include "runtime/matrix.h"

namespace dbn {

class Expansion {
 public:
  struct Column {
    int code;                   // its place in a row of codes
    std::vector<float> shares;  // of a softmax group's units; none if the code is itself a unit
    // The rising edges between a number's bins; none if the code is the place of a category. If
    // there is one for each unit, they are knots, and a number is shared by the two around it.
    std::vector<float> edges;
  };

  Expansion(int codes, std::vector<Column> columns) : codes_(codes), columns_(std::move(columns)) {
    for (const Column& column : columns_) units_ += std::max(1, int(column.shares.size()));
  }

  int codes() const { return codes_; }
  int units() const { return units_; }

  // A missing cell's code is NaN. It gives each unit of a group its share, and a lone unit 0.
  void expand(const float* codes, float* units) const {
    std::fill_n(units, units_, 0.0f);
    for (const Column& column : columns_) {
      const float code = codes[column.code];
      const int size = int(column.shares.size());
      if (std::isnan(code)) {
        std::copy_n(column.shares.data(), size, units);
      } else if (size == 0) {
        units[0] = code;
      } else if (column.edges.empty()) {
        units[int(std::clamp(code, 0.0f, float(size - 1)))] = 1;
      } else if (int(column.edges.size()) < size) {
        units[count_up_to(column.edges, code)] = 1;
      } else {
        share_between_knots(column.edges, code, units);
      }
      units += std::max(1, size);
    }
  }

 private:
  // Counting has no branch to mispredict, as a binary search would.
  static int count_up_to(const std::vector<float>& edges, float value) {
    int count = 0;
    for (const float edge : edges) count += edge <= value;
    return count;
  }

  static void share_between_knots(const std::vector<float>& knots, float value, float* units) {
    const int upper = std::clamp(count_up_to(knots, value), 1, int(knots.size()) - 1);
    const float way = (value - knots[upper - 1]) / (knots[upper] - knots[upper - 1]);
    units[upper] = std::clamp(way, 0.0f, 1.0f);
    units[upper - 1] = 1 - units[upper];
  }

  const int codes_;
  const std::vector<Column> columns_;
  int units_ = 0;
};

}  // namespace dbn
