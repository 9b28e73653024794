#include "weights/dense_connection.h"

#include <cmath>

#include "kernels/blas.h"

namespace dbn {
namespace {

// With every unit on, the two kinds of product cost about the same.
constexpr float kDensestSparse = 0.85f;
constexpr int kPackedRowsPerTask = 32;
constexpr int kDenseRowsPerTask = Preactivation::kMostRows;

// Returns the finest power of two, up to 2^14, that keeps every weight within the packed limit.
float scale_for(float largest) {
  if (!std::isfinite(largest)) return 0;
  float scale = 0x1p14f;
  while (largest * scale > kPackedLimit) scale /= 2;
  return scale;
}

// Cuts a product into panels by blocks of rows. compute(block, x) fills in each piece.
// Tasks run panel by panel, so a thread's part of the loop is its slice of the weights.
template <class Compute>
void multiply_in_pieces(Team& team, int rows, int rows_per_task, int outputs, Compute compute,
                        const Receiver& receive) {
  const int blocks = divide_up(rows, rows_per_task);
  team.parallel_for(panels_in(outputs) * blocks, [&](int task) {
    alignas(64) float values[kDenseRowsPerTask * kPanel];
    const Range block = part_of(rows, blocks, task % blocks);
    const Preactivation x{task / blocks, block, {values, kPanel, block.size(), kPanel}};
    compute(task % blocks, x);
    receive(x);
  });
}

}  // namespace

DenseConnection::DenseConnection(Team& team, Tile weights)
    : Connection(weights),
      upward_(padded(fan_in_), hidden_units_),
      downward_(padded(hidden_units_), fan_in_) {
  repack(team);
}

void DenseConnection::repack(Team& team) {
  scale_ = 0;
  rescale(team, find_largest());
}

// Rounding moves a weight by at most half a step, and a sum of n by step * sqrt(n / 12) in the root
// mean square. The copy is used while the first is at most 1/256, and the second at most 1/8 even
// with every unit on. A trained MNIST layer's preactivations are off by about 0.005.
float DenseConnection::packed_step() const {
  const float most_terms = float(std::max(fan_in_, hidden_units_));
  return scale_ >= std::max(128.0f, 8 * std::sqrt(most_terms / 12)) ? 1 / scale_ : 0;
}

bool DenseConnection::suits_packed(const States& states) const {
  return states.binary() && states.density() <= kDensestSparse && packed_step() > 0 &&
         padded(states.units()) <= kLongestList;
}

void DenseConnection::up(Team& team, States& visible, const Receiver& receive) const {
  if (suits_packed(visible)) return sum_packed(team, visible, upward_, hidden_units_, receive);
  const Matrix& v = visible.values(team);
  const auto multiply = [&](int, const Preactivation& x) {
    blas::multiply(v.tile(x.rows), tile(x.panel), x.values);
  };
  multiply_in_pieces(team, visible.rows(), kDenseRowsPerTask, hidden_units_, multiply, receive);
}

void DenseConnection::down(Team& team, States& hidden, const Receiver& receive) const {
  if (suits_packed(hidden)) return sum_packed(team, hidden, downward_, fan_in_, receive);
  const Matrix& h = hidden.values(team);
  const auto multiply = [&](int, const Preactivation& x) {
    const Range units = block_of(padded(fan_in_), kPanel, x.panel);
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      blas::multiply(h.panel(panel, x.rows), blas::transposed(weights_.tile(panel, units)),
                     x.values, 1, panel > 0);
    }
  };
  multiply_in_pieces(team, hidden.rows(), kDenseRowsPerTask, fan_in_, multiply, receive);
}

void DenseConnection::sum_packed(Team& team, const States& states, const PackedPanels& weights,
                                 int outputs, const Receiver& receive) const {
  const auto sum = [&](int block, const Preactivation& x) {
    thread_local ListCache cache;
    const Lists units_on = cache.get(team, block, x.rows.size(), panels_in(states.units()), [&] {
      return std::pair(states.bits().at(0, x.rows.begin), states.bits().panel_stride());
    });
    kernels().sum_listed_rows(weights.at(x.panel, 0), units_on, 1 / scale_, x.values);
  };
  multiply_in_pieces(team, states.rows(), kPackedRowsPerTask, outputs, sum, receive);
}

// Each piece of the gradient is made, applied and packed in one visit. The whole exists only when
// it must be averaged with other processes' in between.
void DenseConnection::ascend(Team& team, const Step& step) {
  const Correlation gradient(team, step.data, step.model, step.from_samples);
  const AllReduce& all_reduce = step.all_reduce;
  const int blocks = divide_up(fan_in_, gradient.units_per_piece());
  const auto for_each_piece = [&](auto task) {
    team.parallel_for(panels_in(hidden_units_) * blocks, [&](int index) {
      task(block_of(fan_in_, gradient.units_per_piece(), index % blocks), index / blocks);
    });
  };
  const auto make = [&](Range units, int panel, float* piece) {
    gradient.compute(units, panel, {piece, kPanel, units.size(), kPanel}, scratch_.mine());
    step.visit({units, panel, weights_.at(panel, units.begin), piece});
  };
  if (all_reduce) {
    whole_gradient_.reshape(padded(fan_in_), hidden_units_);
    for_each_piece([&](Range units, int panel) {
      make(units, panel, whole_gradient_.at(panel, units.begin));
    });
    all_reduce(whole_gradient_.memory().data(), whole_gradient_.memory().size());
  }

  struct alignas(64) Peak {
    float value = 0;
  };
  std::vector<Peak> peaks(team.size());
  for_each_piece([&](Range units, int panel) {
    alignas(64) float scratch[Correlation::kMostUnitsPerPiece * kPanel];
    float* piece = all_reduce ? whole_gradient_.at(panel, units.begin) : scratch;
    if (!all_reduce) make(units, panel, piece);
    const float largest = kernels().momentum_step(
        step.rule, piece, units.size() * kPanel, step.velocity.at(panel, units.begin),
        weights_.at(panel, units.begin), scale_, upward_.at(panel, units.begin));
    for (int unit = units.begin; unit < units.end; unit += kPanel) {
      transpose_square(unit / kPanel, panel);
    }
    float& peak = peaks[Team::thread()].value;
    peak = larger(peak, largest);
  });
  float largest = 0;
  for (const Peak& peak : peaks) largest = larger(largest, peak.value);
  rescale(team, largest);
}

// Packs everything again if the largest weight has crossed a power of two, which is rare.
void DenseConnection::rescale(Team& team, float largest) {
  largest_ = largest;
  if (scale_for(largest) == scale_) return;
  scale_ = scale_for(largest);
  team.parallel_for(panels_in(hidden_units_), [&](int panel) {
    kernels().pack(tile(panel), scale_, upward_.at(panel, 0));
    for (int i = 0; i < panels_in(fan_in_); ++i) transpose_square(i, panel);
  });
}

void DenseConnection::transpose_square(int visible_panel, int hidden_panel) {
  kernels().transpose_packed(upward_.at(hidden_panel, visible_panel * kPanel),
                             downward_.at(visible_panel, hidden_panel * kPanel));
}

}  // namespace dbn
