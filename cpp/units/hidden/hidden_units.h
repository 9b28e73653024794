// What a type of hidden unit must define. Given the visible layer, a unit's input is b + v W, and
// its type says what distribution that makes. A network's layers use the same types.
//
// `x` holds v W, with a column for each unit, and `bias` has an entry for each of those columns.
#pragma once

#include "units/states.h"

namespace dbn {

class HiddenUnits {
 public:
  virtual ~HiddenUnits() = default;

  // Writes E[h | v] to `means`, which has the shape of `x` and may be `x` itself.
  virtual void mean(Tile x, const float* bias, Tile means) const = 0;
  // Does the same, and draws from p(h | v) into the rows and the panel of `states` that `x` is for.
  virtual void sample(const Preactivation& x, const float* bias, Tile means, Noise noise,
                      States& states) const = 0;
  // Returns the log of the sum of exp(-energy) over the units' states, up to a constant. `x` is one
  // row, or the rows of one pool, and may be overwritten.
  virtual double log_partition(Tile x, const float* bias) const = 0;

  // For backpropagation: multiplies `gradient` by the derivative of the mean. `output` holds the
  // means after dropout, which kept a share `keep` of them and divided those by `keep`.
  virtual void backward(Tile gradient, Tile output, float keep) const = 0;
  virtual bool takes_dropout() const { return true; }

  // Whether states are 0 or 1, and so are held as bits. Otherwise they are held as floats.
  virtual bool binary() const { return false; }
};

}  // namespace dbn
