#include "units/visible_layer.h"

#include <stdexcept>

#include "units/visible/binary.h"
#include "units/visible/counts.h"
#include "units/visible/gaussian.h"

namespace dbn {
namespace {

constexpr float kLongestDocument = 1 << 24;  // floats count exactly up to here

std::unique_ptr<const VisibleUnits> make_visible_units(const std::string& type, Range range) {
  if (type == "binary") return std::make_unique<BinaryUnits>(range);
  if (type == "gaussian") return std::make_unique<GaussianUnits>(range);
  if (type == "softmax") return std::make_unique<SoftmaxUnits>(range);
  if (type == "counts") return std::make_unique<CountUnits>(range);
  throw std::invalid_argument("unknown type of visible unit: " + type);
}

}  // namespace

VisibleLayer::VisibleLayer(const UnitGroups& groups, int units, const float* first_bias,
                           const float* first_log_variance)
    : bias(first_bias, units), units_(units) {
  int end = 0;
  for (const auto& [type, size] : groups) {
    const Range range{end, end += size};
    groups_.push_back(make_visible_units(type, range));
    all_binary_ &= type == "binary";
    discrete_ &= groups_.back()->discrete();
    has_gaussian_ |= type == "gaussian";
    is_gaussian_.resize(end, type == "gaussian");
    if (type == "counts" && has_counts())
      throw std::invalid_argument("a layer has at most one group of counts");
    if (type == "counts") counts_ = range;
  }

  log_variance.assign(padded(units_), 0);
  deviation_ = precision_ = Buffer<float>(padded(units_), 1);
  is_gaussian_.resize(padded(units_), false);
  std::copy_n(first_log_variance, units_, log_variance.begin());
  for (int panel = 0; panel < panels_in(units_); ++panel) variances_changed(panel);
}

void VisibleLayer::variances_changed(int panel) {
  for (int i = panel * kPanel; i < (panel + 1) * kPanel; ++i) {
    if (!is_gaussian_[i]) log_variance[i] = 0;
    deviation_[i] = std::exp(log_variance[i] / 2);
    precision_[i] = 1 / (deviation_[i] * deviation_[i]);
  }
}

void VisibleLayer::assign(Team& team, const Rows& rows, States& states) const {
  states.assign(team, rows);
  states.context.lengths.resize(has_counts() ? rows.count : 0);
  for (std::size_t row = 0; row < states.context.lengths.size(); ++row) {
    states.context.lengths[row] = length(states.values(team).row(int(row)));
  }
}

void VisibleLayer::observe(Team& team, const Rows& rows, Noise noise, States& states) const {
  if (all_binary_) return states.draw(team, rows, noise);
  assign(team, rows, states);
  sample_rows(team, noise, states, [&](int, float* v, Conditions given, RowNoise& numbers) {
    for (const auto& group : groups_) {
      if (group->discrete()) group->sample(v, given, numbers);
    }
  });
}

void VisibleLayer::sample(Team& team, Noise noise, States& states, Clamp* clamp) const {
  sample_rows(team, noise, states, [&](int row, float* x, Conditions given, RowNoise& numbers) {
    const auto hold = [&](int begin, int end) {
      const float* known = clamp->known.row(row);
      for (int i = begin; i < end; ++i) x[i] = known[i] == known[i] ? known[i] : x[i];
    };
    mean(x, given.length);
    if (clamp) {
      hold(0, units_);
      float* means = clamp->means.row(row);
      for (int i = 0; i < units_; ++i) means[i] += clamp->weight * x[i];
    }
    for (const auto& group : groups_) {
      group->sample(x, given, numbers);
      if (clamp && !group->discrete()) hold(group->begin, group->end);
    }
  });
}

template <class Row>
void VisibleLayer::sample_rows(Team& team, Noise noise, States& states, Row sample_row) const {
  Matrix& values = states.hold_values(states.rows(), units_);
  team.for_each_block(states.rows(), States::kRowsPerTask, [&](Range block) {
    thread_local RowNoise numbers;
    for (int row = block.begin; row < block.end; ++row) {
      numbers.start(noise, row, units_);
      sample_row(row, values.row(row), conditions(states.context.length(row)), numbers);
    }
  });
  if (discrete_) states.add_bits(team);
}

States& VisibleLayer::signal(Team& team, States& states, States& scratch) const {
  if (!has_gaussian_) return states;
  const Matrix& v = states.values(team);
  Matrix& scaled = scratch.hold_values(v.rows(), units_);
  team.for_each_block(v.rows(), States::kRowsPerTask, [&](Range block) {
    for (int row = block.begin; row < block.end; ++row) {
      std::transform(v.row(row), v.row(row) + units_, precision_.begin(), scaled.row(row),
                     std::multiplies<>());
    }
  });
  return scratch;
}

void VisibleLayer::mean(float* x, float length) const {
  add_bias(x);
  for (const auto& group : groups_) group->mean(x, conditions(length));
}

double VisibleLayer::negative_log_likelihood_and_mean(float* x, const float* v) const {
  add_bias(x);
  const Conditions given = conditions(length(v));
  double sum = 0;
  for (const auto& group : groups_) {
    sum += group->negative_log_likelihood(x, v, given);
    group->mean(x, given);
  }
  return sum;
}

double VisibleLayer::log_partition(float* x, float length) const {
  add_bias(x);
  double sum = 0;
  for (const auto& group : groups_) sum += group->log_partition(x, conditions(length));
  return sum;
}

double VisibleLayer::energy(const float* v) const {
  double sum = 0;
  for (const auto& group : groups_) sum += group->energy(v, conditions(0));
  return sum;
}

float VisibleLayer::length(const float* v) const {
  if (!has_counts()) return 1;
  float words = 0;
#pragma omp simd reduction(+ : words)
  for (int k = counts_.begin; k < counts_.end; ++k) words += v[k];
  if (!(words >= 0 && words <= kLongestDocument)) throw std::invalid_argument("bad word counts");
  return words;
}

}  // namespace dbn
