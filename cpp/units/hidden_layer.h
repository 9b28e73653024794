#pragma once

#include <memory>
#include <string>

#include "units/bias.h"
#include "units/hidden/hidden_units.h"

namespace dbn {

// Returns the type of hidden unit that has this name. Binary units can be pooled.
std::unique_ptr<const HiddenUnits> make_hidden_units(const std::string& type, int pool_size = 1);

// The hidden units of an RBM, which are all of one type, and their bias.
class HiddenLayer {
 public:
  HiddenLayer(const std::string& type, int units, int pool_size, Bias bias)
      : bias(std::move(bias)),
        type_(make_hidden_units(type, pool_size)),
        units_(units),
        pool_size_(pool_size) {}

  int units() const { return units_; }
  bool binary() const { return type_->binary(); }

  // Makes room in `states` for a sample of so many rows.
  void hold(int rows, States& states) const;
  // Writes one piece of E[h | v] to `means`, which is a panel wide. Unless `states` is null, also
  // draws that piece of h.
  void respond(Preactivation x, Tile means, Noise noise, States* states) const;
  // Returns `energy` - log sum_h exp(-(the terms of E(v, h) that involve h)). `x` holds v W for one
  // v, as sites by units, and is overwritten.
  double sum_out(double energy, Tile x) const;

  Bias bias;  // b

 private:
  std::unique_ptr<const HiddenUnits> type_;
  int units_, pool_size_;
};

}  // namespace dbn
