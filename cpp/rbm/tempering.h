// A path from independent units to an RBM. At inverse temperature beta the energy is
//
//     E_beta(v, h) = E_base(v) - beta U(v, h),      U(v, h) = v.(a - a0) + h.b + v W h,
//
// where the base model has visible biases a0 and nothing else. That is again an RBM, so the same
// sampler serves, with each row of a batch at a temperature of its own.
#pragma once

#include "weights/connection.h"

namespace dbn {

struct Rbm;

class Tempering {
 public:
  Tempering(const Rbm& rbm, const float* base_bias, int rows);

  // Call when the RBM's biases have changed.
  void follow_parameters();
  // log Z at beta = 0, for documents of this length.
  double base_log_partition(float length) const;

  // For the sampler: weighted inputs that give the tempered input once the RBM's bias is added.
  void temper_visible(const Preactivation& preactivation) const;
  void temper_hidden(const Preactivation& preactivation, Tile out) const;
  // For the sampler: notes the part of U that these hidden units' new states add.
  void note_hidden(const Preactivation& preactivation, const std::uint64_t* bits);

  // U for each row, after the hidden units were sampled from these visible states.
  const std::vector<double>& couplings(Team& team, const States& visible);

  std::vector<float> beta;

 private:
  const Rbm& rbm_;
  Buffer<float> base_bias_;
  Buffer<float> visible_shift_, hidden_shift_;  // a - a0, and b
  Buffer<float> signal_shift_;                  // (a - a0) / s^2
  Matrix hidden_parts_;                         // panels by rows
  std::vector<double> couplings_;
};

}  // namespace dbn
