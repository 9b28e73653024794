#include "weights/correlation.h"

#include "weights/float_product.h"

namespace dbn {
namespace {

// Both phases share one rounding step, which is too coarse for a phase with far more rows.
constexpr int kMostUnequalPhases = 8;
// A thread lists as many panels at a time as have room in so many positions.
constexpr int kMostPositions = 1 << 20;

}  // namespace

Correlation::Correlation(Team& team, Phase& data, Phase& model, bool from_samples)
    : data_(data),
      model_(model),
      data_rows_(data.visible.rows()),
      model_rows_(model.visible.rows()),
      shared_rows_(data.visible.counted() || model.visible.counted()
                       ? 0
                       : std::min(data_rows_, model_rows_)) {
  const auto [fewer, more] = std::minmax(data_rows_, model_rows_);
  const bool packable =
      packed_rows() <= kLongestList && more <= std::int64_t{kMostUnequalPhases} * fewer;
  const bool has_bits = data.visible.has_bits() && model.visible.has_bits();
  method_ = packable && has_bits       ? Method::kVisibleBits
            : packable && from_samples ? Method::kHiddenBits
                                       : Method::kFloats;
  if (method_ != Method::kVisibleBits) {
    data.visible.values(team);
    model.visible.values(team);
  }
}

void Correlation::compute(const Ownership::Block& block, Scratch& scratch, const Use& use) const {
  if (method_ == Method::kFloats) return multiply(block, use);
  const bool by_visible = method_ == Method::kVisibleBits;
  const auto [of_bits, of_values] =
      by_visible ? std::pair(block.inputs, block.outputs) : std::pair(block.outputs, block.inputs);

  // Sums the packed values over the lists of one panel of the other layer.
  const auto sum_square = [&](int bits_panel, int first_list, int values_panel, float step) {
    const Range units =
        block_of(data_.visible.units(), kPanel, by_visible ? bits_panel : values_panel);
    const Lists lists =
        scratch.lists.get({first_list, first_list + (by_visible ? units.size() : kPanel)});
    const Square square{units, values_panel, nullptr, scratch.packed.data(), lists, step};
    if (by_visible) return use(square);
    alignas(64) float by_hidden[kPanel * kPanel], values[kPanel * kPanel];
    kernels().transpose({square.rows(by_hidden), kPanel, kPanel, kPanel},
                        {values, kPanel, units.size(), kPanel});
    use({units, bits_panel, values});
  };

  const int at_a_time = std::max(1, kMostPositions / (kPanel * padded(packed_rows())));
  for (int first = of_bits.begin; first < of_bits.end; first += at_a_time) {
    const int count = std::min(at_a_time, of_bits.end - first);
    scratch.lists.start(count * kPanel, {0, panels_in(packed_rows())}, packed_rows());
    for (int i = 0; i < count; ++i) list_rows(first + i, i * kPanel, scratch);
    for (int panel = of_values.begin; panel < of_values.end; ++panel) {
      const float step = pack_values(panel, scratch);
      for (int i = 0; i < count; ++i) sum_square(first + i, i * kPanel, panel, step);
    }
  }
}

void Correlation::multiply(const Ownership::Block& block, const Use& use) const {
  for (int panel = block.outputs.begin; panel < block.outputs.end; ++panel) {
    for (int i = block.inputs.begin; i < block.inputs.end; ++i) {
      const Range units = block_of(data_.visible.units(), kPanel, i);
      alignas(64) float square[kPanel * kPanel];
      for (const Phase* phase : {&data_, &model_}) {
        const Range rows{0, phase->visible.rows()};
        const bool is_model = phase == &model_;
        Sums sums{{square, kPanel, units.size(), kPanel}};
        sums.scales.all = (is_model ? -1.0f : 1.0f) / float(rows.size());
        sums.add = is_model;
        dbn::multiply(transposed(phase->visible.real_values().tile(rows, units)),
                      phase->hidden_means.tile(panel, rows), sums);
      }
      use({units, panel, square});
    }
  }
}

// Lists, for each unit of a panel, the packed rows that its entries are the sum of.
void Correlation::list_rows(int panel, int first_list, Scratch& scratch) const {
  const States &data = listed(data_), &model = listed(model_);
  scratch.bits.assign(padded(packed_rows()), 0);
  std::uint64_t* const of_data = scratch.bits.data();
  std::uint64_t* const of_model = std::copy_n(data.bits().at(panel, 0), data_rows_, of_data);
  std::uint64_t* const of_both = std::copy_n(model.bits().at(panel, 0), model_rows_, of_model);
  for (int row = 0, rows = shared_rows_; row < rows; ++row) {
    of_both[row] = of_data[row] & of_model[row];
    of_data[row] ^= of_both[row];
    of_model[row] ^= of_both[row];
  }
  for (int row = 0; row < packed_rows(); row += kPanel) {
    kernels().transpose_bits(of_data + row, of_data + row);
  }
  const Range lists{first_list, first_list + kPanel};
  scratch.lists.list(lists, of_data, kPanel);
  if (!data.counted()) return;
  scratch.lists.count(lists, [&](int list, int row) {
    const int unit = panel * kPanel + list - first_list;
    return row < data_rows_ ? data.count(row, unit) : model.count(row - data_rows_, unit);
  });
}

// Packs the three sections of one panel of values, and then a row of zeros. Returns the value of 1.
float Correlation::pack_values(int panel, Scratch& scratch) const {
  const auto values_of = [&](const Phase& phase) {
    const Range rows{0, phase.visible.rows()};
    return method_ == Method::kVisibleBits ? phase.hidden_means.tile(panel, rows)
                                           : phase.visible.real_values().panel(panel, rows);
  };
  const Tile data = values_of(data_), model = values_of(model_);
  const float largest = std::max({1e-20f, kernels().largest_magnitude(data) / float(data_rows_),
                                  kernels().largest_magnitude(model) / float(model_rows_)});

  std::uint32_t* const of_data = at_least(scratch.packed, (packed_rows() + 1) * kPackedWords);
  std::uint32_t* const of_model = of_data + data_rows_ * kPackedWords;
  std::uint32_t* const of_both = of_model + model_rows_ * kPackedWords;
  std::fill_n(of_both + shared_rows_ * kPackedWords, kPackedWords, 0);
  const auto fits = [&](float step) {
    kernels().pack(data, 1 / (float(data_rows_) * step), of_data);
    kernels().pack(model, -1 / (float(model_rows_) * step), of_model);
    return kernels().add_packed(of_data, of_model, shared_rows_, of_both);
  };
  // The difference of two probabilities is no larger than they are. That of signed values may be.
  const float fine = largest / kPackedLimit, coarse = largest / (kPackedLimit / 2);
  if (fits(fine)) return fine;
  fits(coarse);
  return coarse;
}

}  // namespace dbn
