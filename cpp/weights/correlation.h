#pragma once

#include "units/states.h"
#include "weights/list_cache.h"

namespace dbn {

// <v h>_data - <v h>_model, each phase averaged over its own rows, computed piece by piece by the
// tasks of one parallel loop.
//
// Where one layer is binary, a unit's entries are a sum of the other layer's values over those rows
// of the batch in which the unit is on. The values are packed, each rounded to 1/2047 of the
// largest. They fit in the first-level cache, so this beats BLAS even when every unit is on.
class Correlation {
 public:
  static constexpr int kMostUnitsPerPiece = 4 * kPanel;

  // What one thread's tasks reuse: lists of the rows in which units are on, and one panel's packed
  // values.
  struct Scratch {
    ListCache lists;
    Buffer<std::uint64_t> bits_by_row, bits_by_unit;
    Buffer<std::uint32_t> packed;
    std::uint64_t loop_id = 0;  // with `panel`, what `packed` was made for
    int panel = 0;
    float step = 0;  // the value of 1 in `packed`
  };

  // With `from_samples`, real-valued visible units meet the hidden samples instead of their means.
  Correlation(Team& team, Phase& data, Phase& model, bool from_samples);

  int units_per_piece() const { return method_ == Method::kBlas ? kMostUnitsPerPiece : kPanel; }
  // Writes the entries for a block of visible units and a panel of hidden ones to `out`, which has
  // rows for whole panels of visible units.
  void compute(Range units, int panel, Tile out, Scratch& scratch) const;

 private:
  enum class Method { kVisibleBits, kHiddenBits, kBlas };
  struct Term {
    const Phase* phase;
    int rows;
    int first_row;  // among the packed values of both phases
    float weight;
  };

  void sum_by_bits(int bits_panel, int values_panel, Tile out, Scratch& scratch) const;
  Lists rows_with_units_on(int panel, int units, Scratch& scratch) const;
  void pack_values(int panel, Scratch& scratch) const;

  const Team& team_;
  Term terms_[2];
  int packed_rows_;
  Method method_;
};

}  // namespace dbn
