#include "units/hidden_layer.h"

#include <stdexcept>

#include "units/hidden/binary.h"
#include "units/hidden/linear.h"
#include "units/hidden/pooled.h"

namespace dbn {

std::unique_ptr<const HiddenUnits> make_hidden_units(const std::string& type, int pool_size) {
  if (type == "binary" && pool_size > 1) return std::make_unique<PooledHiddenUnits>(pool_size);
  if (type == "binary") return std::make_unique<BinaryHiddenUnits>();
  if (type == "linear") return std::make_unique<LinearHiddenUnits>();
  throw std::invalid_argument("unknown type of hidden unit: " + type);
}

void HiddenLayer::hold(int rows, States& states) const {
  if (binary()) {
    states.hold_bits(rows, units_);
  } else {
    states.hold_values(rows, units_);
  }
}

void HiddenLayer::respond(Preactivation x, Tile means, Noise noise, States* states) const {
  if (!binary()) {  // Their bias keeps binary units in the padding off. Other types must skip it.
    x.values.columns = block_of(units_, kPanel, x.panel).size();
    fill(columns_of(means, {x.values.columns, kPanel}), 0);
  }
  means.columns = x.values.columns;
  if (!states) return type_->mean(x.values, bias.panel(x.panel), means);
  type_->sample(x, bias.panel(x.panel), means, noise, *states);
}

double HiddenLayer::sum_out(double energy, Tile x) const {
  for (int site = 0; site < x.rows; site += pool_size_) {
    energy -= type_->log_partition(rows_of(x, {site, site + pool_size_}), bias.shared.data());
  }
  return energy;
}

}  // namespace dbn
