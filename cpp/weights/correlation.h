#pragma once

#include "units/states.h"

namespace dbn {

// <v h>_data - <v h>_model, each phase averaged over its own rows, computed piece by piece by the
// tasks of one shared loop.
//
// Where one layer is binary, a unit's entries are a sum of the other layer's values over those rows
// of the batch in which the unit is on. The values are packed, each rounded to 1/2047 of the
// largest. They fit in the first-level cache, so this beats BLAS even when every unit is on.
class Correlation {
 public:
  static constexpr int kMostUnitsPerPiece = 4 * kPanel;

  // With `from_samples`, real-valued visible units meet the hidden samples instead of their means.
  Correlation(Team& team, Phase& data, Phase& model, bool from_samples);

  int units_per_piece() const { return method_ == Method::kBlas ? kMostUnitsPerPiece : kPanel; }
  // The entries for a block of visible units and a panel of hidden ones. `out` has room for whole
  // panels of units.
  void compute(Range units, int panel, Tile out) const;

 private:
  enum class Method { kVisibleBits, kHiddenBits, kBlas };
  struct Term {
    const Phase* phase;
    int rows;
    int first_row;  // among the packed values of both phases
    float weight;
  };
  struct PackedValues;

  void sum_by_bits(int bits_panel, int values_panel, Tile out) const;
  Lists rows_with_units_on(int panel, int units) const;
  const PackedValues& packed_values(int panel) const;

  const Team& team_;
  Term terms_[2];
  int packed_rows_;
  Method method_;
};

}  // namespace dbn
