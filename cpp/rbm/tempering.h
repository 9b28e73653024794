// A path from independent units to an RBM. At inverse temperature beta the energy is
//
//     E_beta(v, h) = E_base(v) - beta U(v, h),      U(v, h) = v.(a - a0) + h.b + v W h,
//
// where the base model has visible biases a0 and nothing else, and U is called the coupling. That
// is again an RBM, so the same sampler serves, with each row of a batch at a temperature of its
// own.
#pragma once

#include "units/hidden_layer.h"
#include "units/visible_layer.h"

namespace dbn {

class Tempering {
 public:
  Tempering(const VisibleLayer& visible, const HiddenLayer& hidden, const float* base_bias,
            int rows);

  // Call when the RBM's biases have changed.
  void follow_parameters();
  // Returns log Z at beta = 0, for documents of this length.
  double base_log_partition(float length) const;

  // These change a preactivation so that adding the RBM's own bias gives the tempered input. The
  // first works in place, and the second returns a piece whose values are in `out`.
  void temper_visible(const Preactivation& x) const;
  Preactivation temper_hidden(const Preactivation& x, Tile out) const;
  // Notes h.b + v W h for a piece of the hidden units that has just been sampled.
  void note_hidden(const Preactivation& x, States& hidden);

  // Returns U for each row, once the hidden units have been sampled from these visible states.
  const std::vector<double>& couplings(Team& team, const States& visible);

  std::vector<float> beta;  // for each row

 private:
  const VisibleLayer& visible_;
  const HiddenLayer& hidden_;
  Buffer<float> base_bias_;
  Buffer<float> visible_shift_, hidden_shift_;  // a - a0, and b
  Buffer<float> signal_shift_;                  // (a - a0) / s^2
  Matrix hidden_parts_;                         // h.b + v W h, as panels by rows
  std::vector<double> couplings_;
};

}  // namespace dbn
