#pragma once

#include "rbm/states.h"

namespace dbn {

// Whether summing the rows that these states select is quicker than a BLAS product.
bool is_sparse(const States& states);

// <v h>_data - <v h>_model, each phase averaged over its own rows, computed piece by piece by the
// tasks of one shared loop.
//
// With binary visible states, row i of it is a sum of the hidden means of those rows of the batch
// in which unit i is on. The means are then packed, each rounded to 1/2047 of the largest.
class Correlation {
 public:
  static constexpr int kMostUnitsPerPiece = 4 * kPanel;

  Correlation(Team& team, Phase& data, Phase& model);

  int units_per_piece() const { return packed_ ? kPanel : kMostUnitsPerPiece; }
  // The entries for a block of visible units and a panel of hidden ones.
  void compute(Range units, int panel, Tile out) const;

 private:
  struct Term {
    const Phase* phase;
    int rows;
    int first_row;  // among the packed means of both phases
    float weight;
    const Matrix* values;  // for BLAS
  };
  struct PackedMeans;

  Lists rows_with_units_on(Range units) const;
  const PackedMeans& packed_means(int panel) const;

  const Team& team_;
  Term terms_[2];
  int packed_rows_;
  bool packed_;
};

}  // namespace dbn
