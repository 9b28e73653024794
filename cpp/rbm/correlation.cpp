#include "rbm/correlation.h"

#include "kernels/blas.h"
#include "rbm/list_cache.h"

namespace dbn {
namespace {

// With every unit on, the two kinds of product cost about the same.
constexpr float kDensestSparse = 0.85f;
// Both phases share one rounding step, which is too coarse for a phase with far more rows.
constexpr int kMostUnequalPhases = 8;

}  // namespace

bool is_sparse(const States& states) {
  return states.binary() && states.density() <= kDensestSparse;
}

struct Correlation::PackedMeans {
  std::uint64_t loop_id = 0;
  int panel = 0;
  float step = 0;
  Buffer<std::uint32_t> rows;
};

Correlation::Correlation(Team& team, Phase& data, Phase& model) : team_(team) {
  const int data_rows = data.visible.rows(), model_rows = model.visible.rows();
  // A small batch leaves room in its word of bits for the second phase.
  const int model_start = data_rows + model_rows <= kPanel ? data_rows : padded(data_rows);
  terms_[0] = {&data, data_rows, 0, 1.0f / float(data_rows), nullptr};
  terms_[1] = {&model, model_rows, model_start, -1.0f / float(model_rows), nullptr};
  packed_rows_ = padded(model_start + model_rows);
  const auto [fewer, more] = std::minmax(data_rows, model_rows);
  packed_ = data.visible.binary() && model.visible.binary() && packed_rows_ <= kLongestList &&
            more <= std::int64_t{kMostUnequalPhases} * fewer;
  if (!packed_) {
    terms_[0].values = &data.visible.values(team);
    terms_[1].values = &model.visible.values(team);
  }
}

void Correlation::compute(Range units, int panel, Tile out) const {
  if (packed_) {
    const PackedMeans& means = packed_means(panel);
    return kernels().sum_listed_rows(means.rows.data(), rows_with_units_on(units), means.step, out);
  }
  for (const Term& term : terms_) {
    blas::multiply(blas::transposed(term.values->tile({0, term.rows}, units)),
                   term.phase->hidden_means.tile(panel, {0, term.rows}), out, term.weight,
                   &term != terms_);
  }
}

Lists Correlation::rows_with_units_on(Range units) const {
  thread_local ListCache cache;
  const int visible_panel = units.begin / kPanel;
  return cache.get(team_, visible_panel, units.size(), packed_rows_ / kPanel, [&] {
    thread_local Buffer<std::uint64_t> by_row, by_unit;
    by_row.assign(packed_rows_, 0);
    at_least(by_unit, packed_rows_);
    for (const Term& term : terms_) {
      std::copy_n(term.phase->visible.bits().at(visible_panel, 0), term.rows,
                  &by_row[term.first_row]);
    }
    for (int row = 0; row < packed_rows_; row += kPanel) {
      kernels().transpose_bits(&by_row[row], kPanel, &by_unit[row]);
    }
    return std::pair(by_unit.data(), kPanel);
  });
}

const Correlation::PackedMeans& Correlation::packed_means(int panel) const {
  thread_local PackedMeans means;
  if (means.loop_id == team_.loop_id() && means.panel == panel) return means;
  const auto tile = [&](const Term& term) {
    return term.phase->hidden_means.tile(panel, {0, term.rows});
  };
  float largest = 1e-20f;
  for (const Term& term : terms_) {
    largest = std::max(largest, std::abs(term.weight) * kernels().largest_magnitude(tile(term)));
  }
  means.step = largest / kPackedLimit;
  at_least(means.rows, std::size_t(packed_rows_) * kPackedWords);
  for (const Term& term : terms_) {
    kernels().pack(tile(term), term.weight / means.step,
                   &means.rows[term.first_row * kPackedWords]);
  }
  means.loop_id = team_.loop_id();
  means.panel = panel;
  return means;
}

}  // namespace dbn
