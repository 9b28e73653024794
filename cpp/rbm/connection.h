// The weights between a visible and a hidden layer, and the products with them. This is where the
// speed is; nothing here changes the mathematics above it.
//
// The weights are float32. Beside them lies an int16 copy, and its transpose, for products with
// binary states (kernels/target/packed.h). Other products go to BLAS.
#pragma once

#include <functional>

#include "rbm/correlation.h"

namespace dbn {

// The weighted input, without bias, to one panel of units, for some rows of the batch.
struct Drive {
  static constexpr int kMostRows = 128;
  int panel;
  Range rows;
  Tile values;  // the receiver may overwrite them
};

class Connection {
 public:
  using Receiver = std::function<void(const Drive&)>;
  // Some visible units' weights to a panel of hidden ones, and their gradient: a row for each unit.
  struct Piece {
    Range units;
    int panel;
    const float* weights;
    float* gradient;
  };

  Connection(Team& team, Tile weights);
  void copy_to(Tile weights) const;

  int visible_units() const { return visible_units_; }
  int hidden_units() const { return hidden_units_; }
  // False once training has diverged.
  bool finite() const;
  // The rounding step of the int16 copy, or zero if it is too coarse to use.
  float packed_step() const;

  // v W and h W', handed over piece by piece, in parallel, while each piece is in cache.
  void up(Team& team, States& visible, const Receiver& receive) const;
  void down(Team& team, States& hidden, const Receiver& receive) const;

  // One step along the gradient. `velocity` has the shape of new_velocity().
  // `visit` sees, and may change, each piece of the gradient before it is averaged and applied.
  void ascend(Team& team, const Correlation& gradient, MomentumStep step, FloatPanels& velocity,
              const std::function<void(const Piece&)>& visit, const Average& average);
  FloatPanels new_velocity() const { return {padded(visible_units_), hidden_units_}; }

  void carry(Carried& carried) { carried.add(weights_.memory()); }
  // Call once the carried memory has been loaded.
  void repack(Team& team);

 private:
  bool suits_packed(const States& states) const;
  void sum_packed(Team& team, const States& states, const PackedPanels& weights, int outputs,
                  const Receiver& receive) const;
  void rescale(Team& team, float largest);
  void transpose_square(int visible_panel, int hidden_panel);

  int visible_units_, hidden_units_;
  FloatPanels weights_;         // a row per visible unit
  PackedPanels upward_;         // weights_ * scale_, rounded
  PackedPanels downward_;       // its transpose: a row per hidden unit
  FloatPanels whole_gradient_;  // only for averaging
  float largest_ = 0;
  float scale_ = 0;  // a function of the weights alone, so that saving and loading loses nothing
};

// A receiver that puts the pieces together.
inline Connection::Receiver collect_in(Matrix& whole) {
  return [&whole](const Drive& drive) { copy(drive.values, whole.panel(drive.panel, drive.rows)); };
}

}  // namespace dbn
