// A weight between every visible and every hidden unit.
//
// The weights are float32. Beside them lies an int16 copy, and its transpose, for products with
// binary states (kernels/isa/packed.h). Other products go to BLAS.
#pragma once

#include "weights/connection.h"
#include "weights/correlation.h"

namespace dbn {

class DenseConnection final : public Connection {
 public:
  DenseConnection(Team& team, Tile weights);

  void up(Team& team, States& visible, const Receiver& receive) const override;
  void down(Team& team, States& hidden, const Receiver& receive) const override;
  void ascend(Team& team, const Step& step) override;
  float packed_step() const override;
  void repack(Team& team) override;

 private:
  bool suits_packed(const States& states) const;
  void sum_packed(Team& team, const States& states, const PackedPanels& weights, int outputs,
                  const Receiver& receive) const;
  void rescale(Team& team, float largest);
  void transpose_square(int visible_panel, int hidden_panel);

  PerThread<Correlation::Scratch> scratch_;
  PackedPanels upward_;    // the weights times scale_, rounded
  PackedPanels downward_;  // its transpose: a row per hidden unit
  // The scale is a function of the weights alone, so that saving and loading them loses nothing.
  float scale_ = 0;
};

}  // namespace dbn
