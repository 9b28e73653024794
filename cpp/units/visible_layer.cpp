#include "units/visible_layer.h"

#include <stdexcept>

#include "units/visible/binary.h"
#include "units/visible/counts.h"
#include "units/visible/gaussian.h"
#include "units/visible/softmax.h"

namespace dbn {
namespace {

constexpr float kLongestDocument = 1 << 24;  // floats count exactly up to here

// A run of this many units takes no further group, so that its blocks stay in the first-level
// cache.
constexpr int kUnitsPerRun = 240;

// Makes a run of units from consecutive groups of one type.
std::unique_ptr<const VisibleUnits> make_visible_units(const std::string& type, Range units,
                                                       const std::vector<int>& sizes) {
  if (type == "binary") return std::make_unique<BinaryUnits>(units);
  if (type == "gaussian") return std::make_unique<GaussianUnits>(units);
  if (type == "softmax") return std::make_unique<SoftmaxUnits>(units, sizes);
  if (type == "counts") return std::make_unique<CountUnits>(units);
  throw std::invalid_argument("unknown type of visible unit: " + type);
}

}  // namespace

VisibleLayer::VisibleLayer(const UnitGroups& groups, int units, const float* first_bias,
                           const float* first_log_variance)
    : bias(first_bias, units), units_(units) {
  for (auto group = groups.begin(); group != groups.end();) {
    const std::string& type = group->first;
    const int begin = runs_.empty() ? 0 : runs_.back()->units.end;
    Range range{begin, begin};
    std::vector<int> sizes;
    for (; group != groups.end() && group->first == type && range.size() < kUnitsPerRun; ++group) {
      range.end += sizes.emplace_back(group->second);
    }
    runs_.push_back(make_visible_units(type, range, sizes));
    all_binary_ &= type == "binary";
    discrete_ &= runs_.back()->discrete();
    has_gaussian_ |= type == "gaussian";
    is_gaussian_.resize(range.end, type == "gaussian");
    if (type == "counts" && (has_counts() || sizes.size() > 1))
      throw std::invalid_argument("a layer has at most one group of counts");
    if (type == "counts") counts_ = range;
  }

  log_variance.assign(padded(units_), 0);
  deviation_ = precision_ = Buffer<float>(padded(units_), 1);
  is_gaussian_.resize(padded(units_), false);
  std::copy_n(first_log_variance, units_, log_variance.begin());
  for (int panel = 0; panel < panels_in(units_); ++panel) variances_changed(panel);
}

VisibleLayer::VisibleLayer(const UnitGroups& groups, int units)
    : VisibleLayer(groups, units, std::vector<float>(units).data(),
                   std::vector<float>(units).data()) {}

void VisibleLayer::variances_changed(int panel) {
  for (int i = panel * kPanel; i < (panel + 1) * kPanel; ++i) {
    if (!is_gaussian_[i]) log_variance[i] = 0;
    deviation_[i] = std::exp(log_variance[i] / 2);
    precision_[i] = 1 / (deviation_[i] * deviation_[i]);
  }
}

void VisibleLayer::assign(Team& team, const Rows& rows, States& states) const {
  const Matrix& values = states.hold_values(rows.count, units_);
  states.context.lengths.resize(has_counts() ? rows.count : 0);
  team.for_each_block(rows.count, kBlockRows,
                      [&](Range block) { read(rows, block, values, states.context); });
}

void VisibleLayer::observe(Team& team, const Rows& rows, Noise noise, States& states) const {
  if (all_binary_) return states.draw(team, rows, noise);
  const Matrix& values = states.hold_values(rows.count, units_);
  states.context.lengths.resize(has_counts() ? rows.count : 0);
  fill_blocks(team, states, [&](Range block) {
    read(rows, block, values, states.context);
    if (discrete_ && states.mark(block)) return true;  // Zeros and ones are their own sample.
    for (const auto& run : runs_) {
      if (run->discrete()) run->sample(values.tile(block, run->units), {}, from_row(noise, block));
    }
    return !has_gaussian_ && states.mark(block);
  });
}

void VisibleLayer::sample(Team& team, Noise noise, States& states, Clamp* clamp) const {
  const Matrix& values = states.hold_values(states.rows(), units_);
  fill_blocks(team, states, [&](Range block) {
    const Tile x = values.tile(block);
    const Conditions given =
        conditions(has_counts() ? &states.context.lengths[block.begin] : nullptr);
    for (const auto& run : runs_) {
      const Tile own = columns_of(x, run->units);
      kernels().add_to_each_row(own, &bias.shared[run->units.begin], own);
      if (!clamp) {
        run->sample_given_inputs(own, given, from_row(noise, block));
        continue;
      }
      run->mean(own, given, nullptr);
      clamp->hold(block, run->units, own);
      clamp->add_means(block, run->units, own);
      run->sample(own, given, from_row(noise, block));
      if (!run->discrete()) clamp->hold(block, run->units, own);
    }
    return !has_gaussian_ && states.mark(block);
  });
}

void VisibleLayer::read(const Rows& rows, Range block, const Matrix& values,
                        Context& context) const {
  rows.slice(block).read(values.tile(block));
  for (int row = block.begin; has_counts() && row < block.end; ++row) {
    context.lengths[row] = length(values.row(row));
  }
}

// Calls fill(block) for each block of rows. It returns whether it could mark them.
template <class Fill>
void VisibleLayer::fill_blocks(Team& team, States& states, Fill fill) const {
  if (!has_gaussian_) states.start_marking(has_counts());
  std::atomic<bool> marked{true};
  team.for_each_block(states.rows(), kBlockRows, [&](Range block) {
    if (!fill(block) && !has_gaussian_) marked = false;
  });
  if (!has_gaussian_ && marked) states.use_marks();
}

States& VisibleLayer::signal(Team& team, States& states, States& scratch) const {
  if (!has_gaussian_) return states;
  const Matrix& v = states.values(team);
  Matrix& scaled = scratch.hold_values(v.rows(), units_);
  team.for_each_block(v.rows(), States::kRowsPerTask, [&](Range block) {
    for (int row = block.begin; row < block.end; ++row) signal(v.row(row), scaled.row(row));
  });
  return scratch;
}

const float* VisibleLayer::signal(const float* v, float* scratch) const {
  if (!has_gaussian_) return v;
  std::transform(v, v + units_, precision_.begin(), scratch, std::multiplies<>());
  return scratch;
}

void VisibleLayer::mean(Tile x, float length, double* log_partitions) const {
  float lengths[kBlockRows];
  std::fill_n(lengths, x.rows, length);
  if (log_partitions) std::fill_n(log_partitions, x.rows, 0.0);
  mean(x, conditions(lengths), log_partitions);
}

// -log p(v | h) is the energy of v, less its coupling to h, plus the log partition.
void VisibleLayer::surprise_and_mean(Tile x, Tile v, double* surprises) const {
  thread_local Buffer<float> scratch;
  float lengths[kBlockRows];
  for (int row = 0; row < x.rows; ++row) {
    const float* states = row_of(v, row);
    lengths[row] = length(states);
    surprises[row] =
        energy(states) - dot(signal(states, at_least(scratch, units_)), row_of(x, row), units_);
  }
  mean(x, conditions(lengths), surprises);
}

void VisibleLayer::errors(Tile x, Tile v, double* surprises, double* squared_errors) const {
  surprise_and_mean(x, v, surprises);
  for (int row = 0; row < x.rows; ++row) {
    float* error = row_of(x, row);
    std::transform(error, error + x.columns, row_of(v, row), error, std::minus<>());
    squared_errors[row] = dot(error, error, x.columns);
  }
}

void VisibleLayer::mean(Tile x, Conditions given, double* log_partitions) const {
  kernels().add_to_each_row(x, bias.shared.data(), x);
  for (const auto& run : runs_) run->mean(columns_of(x, run->units), given, log_partitions);
}

double VisibleLayer::energy(const float* v) const {
  double sum = 0;
  for (const auto& run : runs_) sum += run->energy(v, conditions(nullptr));
  return sum;
}

float VisibleLayer::length(const float* v) const {
  if (!has_counts()) return 1;
  const float words = float(kernels().sum(v + counts_.begin, counts_.size()));
  if (!(words >= 0 && words <= kLongestDocument)) throw std::invalid_argument("bad word counts");
  return words;
}

}  // namespace dbn
