// A weight between every visible and every hidden unit.
//
// The weights are float32. Beside them lies an int16 copy, and its transpose, for products with
// binary states and with counts (kernels/isa/packed.h). One thread owns each block of all three.
#pragma once

#include "weights/connection.h"
#include "weights/correlation.h"

namespace dbn {

class DenseConnection final : public Connection {
 public:
  // Sums of real values depend on their order, so with `real_visible` no two threads share one.
  DenseConnection(Team& team, Tile weights, bool real_visible);

  void up(Team& team, States& visible, const Receiver& receive) const override;
  void down(Team& team, States& hidden, const Receiver& receive) const override;
  void ascend(Team& team, const Step& step) override;
  float packed_step() const override;
  void repack(Team& team) override;

 private:
  Ownership owners(const Team& team) const {
    return {team, fan_in_, hidden_units_, !real_visible_};
  }
  bool suits_packed(const States& states) const;
  void sum_packed(Team& team, Direction direction, const States& states,
                  const Receiver& receive) const;
  void rescale(Team& team, float largest);
  void transpose_square(int visible_panel, int hidden_panel);

  const bool real_visible_;
  PerThread<Correlation::Scratch> scratch_;
  // Each panel of these ends in rows of zeros.
  PackedPanels upward_;    // the weights times scale_, rounded
  PackedPanels downward_;  // its transpose: a row per hidden unit
  // The scale is a function of the weights alone, so that saving and loading them loses nothing.
  float scale_ = 0;
};

}  // namespace dbn
