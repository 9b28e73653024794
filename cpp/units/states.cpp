#include "units/states.h"

#include <numeric>

namespace dbn {

BitPanels& States::hold_bits(int rows, int units) {
  rows_ = rows;
  units_ = units;
  form_ = Form::kBinary;
  has_values_ = false;
  bits_.reshape(rows, units);
  return bits_;
}

Matrix& States::hold_values(int rows, int units) {
  rows_ = rows;
  units_ = units;
  form_ = Form::kReal;
  has_values_ = true;
  values_.reshape(rows, units);
  return values_;
}

void States::assign(Team& team, const Rows& rows) {
  hold_values(rows.count, rows.columns);
  team.for_each_block(rows_, kRowsPerTask,
                      [&](Range block) { rows.slice(block).read(values_.tile(block)); });
}

void States::draw(Team& team, const Rows& rows, Noise noise) {
  hold_bits(rows.count, rows.columns);
  team.for_each_block(rows_, kRowsPerTask, [&](Range block) {
    thread_local Matrix probabilities;
    rows.slice(block).read(probabilities);
    for (int panel = 0; panel < panels_in(units_); ++panel) {
      kernels().draw_bits(probabilities.panel(panel, {0, block.size()}), noise, block.begin, panel,
                          bits_.at(panel, block.begin));
    }
  });
}

void States::start_marking(bool counts) {
  marks_counts_ = counts;
  bits_.reshape(rows_, units_);
  if (counts) counts_.reshape(rows_, units_);
}

bool States::mark(Range rows) {
  bool whole = true;
  for (int panel = 0; whole && panel < panels_in(units_); ++panel) {
    whole = kernels().mark_nonzero(values_.panel(panel, rows), marks_counts_ ? UINT8_MAX : 1,
                                   bits_.at(panel, rows.begin),
                                   marks_counts_ ? counts_.at(panel, rows.begin) : nullptr);
  }
  return whole;
}

void States::use_marks() {
  // A packed value for every word of both phases, and for every other unit, must add up in an
  // int32.
  const double words = std::accumulate(context.lengths.begin(), context.lengths.end(), 0.0);
  const bool few_enough = words + rows_ + units_ <= INT32_MAX / kPackedLimit / 2;
  form_ = !marks_counts_ ? Form::kBinary : few_enough ? Form::kCounted : Form::kReal;
}

void States::repeat_bits(const States& source, int rows) {
  hold_bits(rows, source.units_);
  for (int panel = 0; panel < panels_in(units_); ++panel) {
    for (int row = 0; row < rows; ++row)
      *bits_.at(panel, row) = *source.bits_.at(panel, row % source.rows_);
  }
}

void States::copy_bits(const States& source, int units) {
  hold_bits(source.rows_, units);
  for (int panel = 0; panel < panels_in(units); ++panel) {
    const std::uint64_t mask =
        ~std::uint64_t{0} >> (kPanel - block_of(units, kPanel, panel).size());
    for (int row = 0; row < rows_; ++row)
      *bits_.at(panel, row) = *source.bits_.at(panel, row) & mask;
  }
}

void States::swap_bits(int first, int second) {
  has_values_ = false;
  for (int panel = 0; panel < panels_in(units_); ++panel)
    std::swap(*bits_.at(panel, first), *bits_.at(panel, second));
}

const Matrix& States::values(Team& team) {
  if (has_values_) return values_;
  values_.reshape(rows_, units_);
  team.parallel_for(panels_in(units_), [&](int panel) {
    kernels().from_bits(bits_.at(panel, 0), values_.panel(panel, {0, rows_}));
  });
  has_values_ = true;
  return values_;
}

void States::add_means(int panel, float weight, float* sums) const {
  if (binary()) {
    kernels().add_bit_counts(bits_.at(panel, 0), rows_, weight / float(rows_), sums);
  } else if (counted()) {
    kernels().add_count_sums(counts_.at(panel, 0), rows_, weight / float(rows_), sums);
  } else {
    kernels().add_column_sums(values_.panel(panel, {0, rows_}), weight / float(rows_), sums);
  }
}

}  // namespace dbn
