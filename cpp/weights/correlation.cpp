#include "weights/correlation.h"

#include "kernels/blas.h"

namespace dbn {
namespace {

// Both phases share one rounding step, which is too coarse for a phase with far more rows.
constexpr int kMostUnequalPhases = 8;

}  // namespace

Correlation::Correlation(Team& team, Phase& data, Phase& model, bool from_samples) : team_(team) {
  const int data_rows = data.visible.rows(), model_rows = model.visible.rows();
  // A small batch leaves room in its word of bits for the second phase.
  const int model_start = data_rows + model_rows <= kPanel ? data_rows : padded(data_rows);
  terms_[0] = {&data, data_rows, 0, 1.0f / float(data_rows)};
  terms_[1] = {&model, model_rows, model_start, -1.0f / float(model_rows)};
  packed_rows_ = padded(model_start + model_rows);
  const auto [fewer, more] = std::minmax(data_rows, model_rows);
  const bool packable =
      packed_rows_ <= kLongestList && more <= std::int64_t{kMostUnequalPhases} * fewer;
  const bool binary = data.visible.binary() && model.visible.binary();
  method_ = packable && binary         ? Method::kVisibleBits
            : packable && from_samples ? Method::kHiddenBits
                                       : Method::kBlas;
  if (method_ != Method::kVisibleBits) {
    data.visible.values(team);
    model.visible.values(team);
  }
}

void Correlation::compute(Range units, int panel, Tile out, Scratch& scratch) const {
  if (method_ == Method::kVisibleBits)
    return sum_by_bits(units.begin / kPanel, panel, out, scratch);
  if (method_ == Method::kHiddenBits) {
    alignas(64) float transposed[kPanel * kPanel];
    sum_by_bits(panel, units.begin / kPanel, {transposed, kPanel, kPanel, kPanel}, scratch);
    return kernels().transpose(transposed, out.data);
  }
  for (const Term& term : terms_) {
    blas::multiply(blas::transposed(term.phase->visible.real_values().tile({0, term.rows}, units)),
                   term.phase->hidden_means.tile(panel, {0, term.rows}), out, term.weight,
                   &term != terms_);
  }
}

void Correlation::sum_by_bits(int bits_panel, int values_panel, Tile out, Scratch& scratch) const {
  pack_values(values_panel, scratch);
  kernels().sum_listed_rows(scratch.packed.data(),
                            rows_with_units_on(bits_panel, out.rows, scratch), scratch.step, out);
}

Lists Correlation::rows_with_units_on(int panel, int units, Scratch& scratch) const {
  return scratch.lists.get(team_, panel, units, packed_rows_ / kPanel, [&] {
    auto &by_row = scratch.bits_by_row, &by_unit = scratch.bits_by_unit;
    by_row.assign(packed_rows_, 0);
    at_least(by_unit, packed_rows_);
    for (const Term& term : terms_) {
      const States& states =
          method_ == Method::kVisibleBits ? term.phase->visible : term.phase->hidden;
      std::copy_n(states.bits().at(panel, 0), term.rows, &by_row[term.first_row]);
    }
    for (int row = 0; row < packed_rows_; row += kPanel) {
      kernels().transpose_bits(&by_row[row], kPanel, &by_unit[row]);
    }
    return std::pair(by_unit.data(), kPanel);
  });
}

void Correlation::pack_values(int panel, Scratch& scratch) const {
  if (scratch.loop_id == team_.loop_id() && scratch.panel == panel) return;
  const auto tile = [&](const Term& term) {
    const Range rows{0, term.rows};
    return method_ == Method::kVisibleBits ? term.phase->hidden_means.tile(panel, rows)
                                           : term.phase->visible.real_values().panel(panel, rows);
  };
  float largest = 1e-20f;
  for (const Term& term : terms_) {
    largest = std::max(largest, std::abs(term.weight) * kernels().largest_magnitude(tile(term)));
  }
  scratch.step = largest / kPackedLimit;
  at_least(scratch.packed, std::size_t(packed_rows_) * kPackedWords);
  for (const Term& term : terms_) {
    kernels().pack(tile(term), term.weight / scratch.step,
                   &scratch.packed[term.first_row * kPackedWords]);
  }
  scratch.loop_id = team_.loop_id();
  scratch.panel = panel;
}

}  // namespace dbn
