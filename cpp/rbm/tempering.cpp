#include "rbm/tempering.h"

#include <cmath>

namespace dbn {

Tempering::Tempering(const VisibleLayer& visible, const HiddenLayer& hidden, const float* base_bias,
                     int rows)
    : beta(rows, 1),
      visible_(visible),
      hidden_(hidden),
      base_bias_(base_bias, base_bias + visible.units()),
      visible_shift_(padded(visible.units())),
      hidden_shift_(padded(hidden.units())),
      signal_shift_(visible_shift_),
      hidden_parts_(panels_in(hidden.units()), rows),
      couplings_(rows) {
  follow_parameters();
}

void Tempering::follow_parameters() {
  for (int i = 0; i < visible_.units(); ++i) {
    visible_shift_[i] = visible_.bias.shared[i] - base_bias_[i];
    signal_shift_[i] = visible_shift_[i] * visible_.precision()[i];
  }
  std::copy_n(hidden_.bias.shared.begin(), hidden_.units(), hidden_shift_.begin());
}

double Tempering::base_log_partition(float length) const {
  Matrix x(1, visible_.units());
  std::transform(&visible_shift_[0], &visible_shift_[0] + x.columns(), x.row(0), std::negate<>());
  double of_visible;
  visible_.mean(x.tile(), length, &of_visible);
  return of_visible + hidden_.units() * std::log(2.0);
}

void Tempering::temper_visible(const Preactivation& x) const {
  kernels().temper(x.values, &visible_shift_[x.panel * kPanel], &beta[x.rows.begin], x.values);
}

Preactivation Tempering::temper_hidden(const Preactivation& x, Tile out) const {
  kernels().temper(x.values, &hidden_shift_[x.panel * kPanel], &beta[x.rows.begin], out);
  return {x.panel, x.rows, out};
}

void Tempering::note_hidden(const Preactivation& x, States& hidden) {
  kernels().sum_where_on(x.values, &hidden_shift_[x.panel * kPanel], hidden.bits_of(x),
                         hidden_parts_.row(x.panel) + x.rows.begin);
}

const std::vector<double>& Tempering::couplings(Team& team, const States& visible) {
  constexpr int kRows = 32;
  team.for_each_block(visible.rows(), kRows, [&](Range rows) {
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
