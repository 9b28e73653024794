#include "network/ramps.h"

#include <cmath>

namespace dbn {

Ramps::Ramps(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (Column& column : columns_) {
    std::vector<float>& knots = column.knots;
    if (!knots.empty()) {
      knots.insert(knots.begin(), knots.front() - 1);
      knots.push_back(knots.back() + 1);
    }
    first_units_.push_back(units() + int(column.means.size()));
    first_rows_.push_back(table_rows() + int(std::max(knots.size(), column.means.size())));
  }
}

ColumnUnits Ramps::describe(int index, const float* gains) const {
  static constexpr float kCentred = 0;  // `locate` takes the mean off a lone value.
  const Column& column = columns_[index];
  const bool lone = column.knots.empty() && !column.categories;
  return {int(column.means.size()), column.knots.empty() ? nullptr : column.knots.data(),
          lone ? &kCentred : column.means.data(), gains};
}

void Ramps::locate(Tile codes, int first_row, Places& places) const {
  const Range rows{first_row, first_row + codes.rows};
  kernels().transpose(codes, places.lower_.tile({0, columns()}, rows));
  for (int index = 0; index < columns(); ++index) {
    const Column& column = columns_[index];
    const Lookups found = lookups(places, index, rows);
    if (found.upper) {
      kernels().locate_among_knots(column.knots.data(), int(column.knots.size()), found);
      continue;
    }
    for (int i = 0; i < found.count; ++i) {
      const float code = found.lower[i];
      const bool known = code >= 0 && code < float(column.categories);
      found.rows[i] = known ? int(code) : 0;
      found.lower[i] = column.categories ? known : std::isnan(code) ? 0 : code - column.means[0];
    }
  }
}

Lookups Ramps::lookups(const Places& places, int column, Range rows) const {
  const auto start = [&](const Matrix& of) { return of.tile({column, column + 1}, rows).data; };
  return {const_cast<std::int32_t*>(&places.rows_[column * places.stride_ + rows.begin]),
          start(places.lower_), columns_[column].knots.empty() ? nullptr : start(places.upper_),
          rows.size()};
}

}  // namespace dbn
