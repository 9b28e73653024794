#include "rbm/tempering.h"

#include <cmath>

#include "rbm/rbm.h"

namespace dbn {

Tempering::Tempering(const Rbm& rbm, const float* base_bias, int rows)
    : beta(rows, 1),
      rbm_(rbm),
      base_bias_(base_bias, base_bias + rbm.visible_units()),
      visible_shift_(padded(rbm.visible_units())),
      hidden_shift_(padded(rbm.hidden_units())),
      signal_shift_(visible_shift_),
      hidden_parts_(panels_in(rbm.hidden_units()), rows),
      couplings_(rows) {
  follow_parameters();
}

void Tempering::follow_parameters() {
  for (int i = 0; i < rbm_.visible_units(); ++i) {
    visible_shift_[i] = rbm_.visible_layer.bias[i] - base_bias_[i];
    signal_shift_[i] = visible_shift_[i] * rbm_.visible_layer.precision()[i];
  }
  std::copy_n(rbm_.hidden_bias.begin(), rbm_.hidden_units(), hidden_shift_.begin());
}

double Tempering::base_log_partition(float length) const {
  std::vector<float> preactivation(rbm_.visible_units());
  std::transform(&visible_shift_[0], &visible_shift_[0] + preactivation.size(),
                 preactivation.begin(), std::negate<>());
  return rbm_.visible_layer.log_partition(preactivation.data(), length) +
         rbm_.hidden_units() * std::log(2.0);
}

void Tempering::temper_visible(const Preactivation& preactivation) const {
  kernels().temper(preactivation.values, &visible_shift_[preactivation.panel * kPanel],
                   &beta[preactivation.rows.begin], preactivation.values);
}

void Tempering::temper_hidden(const Preactivation& preactivation, Tile out) const {
  kernels().temper(preactivation.values, &hidden_shift_[preactivation.panel * kPanel],
                   &beta[preactivation.rows.begin], out);
}

void Tempering::note_hidden(const Preactivation& preactivation, const std::uint64_t* bits) {
  kernels().sum_where_on(preactivation.values, &hidden_shift_[preactivation.panel * kPanel], bits,
                         hidden_parts_.row(preactivation.panel) + preactivation.rows.begin);
}

const std::vector<double>& Tempering::couplings(Team& team, const States& visible) {
  constexpr int kRows = 32;
  team.parallel_for(divide_up(visible.rows(), kRows), [&](int task) {
    const Range rows = block_of(visible.rows(), kRows, task);
    double* sums = &couplings_[rows.begin];
    const auto add = [&](const float* parts) {
      for (int row = 0; row < rows.size(); ++row) sums[row] += parts[row];
    };
    for (int row = rows.begin; row < rows.end; ++row) {
      couplings_[row] = visible.binary() ? 0
                                         : dot(visible.real_values().row(row), signal_shift_.data(),
                                               visible.units());
    }
    for (int panel = 0; visible.binary() && panel < panels_in(visible.units()); ++panel) {
      float zeros[kPanel] = {}, parts[kRows];
      kernels().sum_where_on({zeros, 0, rows.size(), kPanel}, &signal_shift_[panel * kPanel],
                             visible.bits().at(panel, rows.begin), parts);
      add(parts);
    }
    for (int panel = 0; panel < hidden_parts_.rows(); ++panel)
      add(hidden_parts_.row(panel) + rows.begin);
  });
  return couplings_;
}

}  // namespace dbn
