#include "weights/dense_connection.h"

#include <cmath>

#include "kernels/blas.h"
#include "weights/float_product.h"

namespace dbn {
namespace {

// Lists need one row of zeros. A whole page of them keeps the next panel aligned.
constexpr int kRowsOfZeros = kPage / (kPackedWords * sizeof(std::uint32_t));

// Returns the finest power of two, up to 2^14, that keeps every weight within the packed limit.
float scale_for(float largest) {
  if (!std::isfinite(largest)) return 0;
  float scale = 0x1p14f;
  while (largest * scale > kPackedLimit) scale /= 2;
  return scale;
}

// Cuts a product of floats into panels by blocks of rows. compute(x) fills in each piece. Tasks run
// panel by panel, so a thread's part of the loop is its slice of the weights.
template <class Compute>
void multiply_in_pieces(Team& team, int rows, int outputs, Compute compute,
                        const Receiver& receive) {
  const int blocks = divide_up(rows, Preactivation::kMostRows);
  team.parallel_for(panels_in(outputs) * blocks, [&](int task) {
    alignas(64) float values[Preactivation::kMostRows * kPanel];
    const Range block = part_of(rows, blocks, task % blocks);
    const Preactivation x{task / blocks, block, {values, kPanel, block.size(), kPanel}};
    compute(x);
    receive(x);
  });
}

}  // namespace

DenseConnection::DenseConnection(Team& team, Tile weights, bool real_visible)
    : Connection(weights),
      real_visible_(real_visible),
      upward_(padded(fan_in_) + kRowsOfZeros, hidden_units_),
      downward_(padded(hidden_units_) + kRowsOfZeros, fan_in_) {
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
  return states.has_bits() && packed_step() > 0 && states.units() <= kLongestList;
}

void DenseConnection::up(Team& team, States& visible, const Receiver& receive) const {
  if (suits_packed(visible)) return sum_packed(team, Direction::kUp, visible, receive);
  const Matrix& v = visible.values(team);
  const auto compute = [&](const Preactivation& x) {
    multiply(v.tile(x.rows), tile(x.panel), {x.values});
  };
  multiply_in_pieces(team, visible.rows(), hidden_units_, compute, receive);
}

void DenseConnection::down(Team& team, States& hidden, const Receiver& receive) const {
  if (suits_packed(hidden)) return sum_packed(team, Direction::kDown, hidden, receive);
  const Matrix& h = hidden.values(team);
  const auto compute = [&](const Preactivation& x) {
    const Range units = block_of(padded(fan_in_), kPanel, x.panel);
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      blas::multiply(h.panel(panel, x.rows), blas::transposed(weights_.tile(panel, units)),
                     x.values, 1, panel > 0);
    }
  };
  multiply_in_pieces(team, hidden.rows(), fan_in_, compute, receive);
}

// Each owner lists which of its units are on, and sums their rows of its weights.
void DenseConnection::sum_packed(Team& team, Direction direction, const States& states,
                                 const Receiver& receive) const {
  const bool up = direction == Direction::kUp;
  const PackedPanels& weights = up ? upward_ : downward_;
  const SplitProduct product(owners(team), direction, states.rows(), up ? hidden_units_ : fan_in_,
                             {1 / scale_}, receive);
  product.run(team, [&](const SplitProduct::Share& share) {
    thread_local ListMaker units_on;
    for (int block = 0; block < divide_up(states.rows(), Preactivation::kMostRows); ++block) {
      const Range rows = block_of(states.rows(), Preactivation::kMostRows, block);
      const Range lists{0, rows.size()};
      units_on.start(rows.size(), share.terms, padded(states.units()));
      units_on.list(lists, states.bits().at(0, rows.begin), states.bits().panel_stride());
      if (states.counted()) {
        units_on.count(lists,
                       [&](int row, int unit) { return states.count(rows.begin + row, unit); });
      }
      for (int panel = share.results.begin; panel < share.results.end; ++panel) {
        product.sum(share, panel, rows, [&](const Sums& sums) {
          kernels().sum_listed_rows(weights.at(panel, 0), units_on.get(lists), sums);
        });
      }
    }
  });
}

// Each piece of the gradient is made, applied and packed in one visit. The whole exists only when
// it must be averaged with other processes' in between.
void DenseConnection::ascend(Team& team, const Step& step) {
  const Correlation correlation(team, step.data, step.model, step.from_samples);
  const auto for_each_square = [&](const Correlation::Use& use) {
    owners(team).for_each_block(team, [&](const Ownership::Block& block) {
      correlation.compute(block, scratch_.mine(), use);
    });
  };
  const auto visited = [&](const Correlation::Square& square, float* scratch) {
    float* gradient = square.rows(scratch);
    const float* weights = weights_.at(square.panel, square.units.begin);
    if (step.visit) step.visit({square.units, square.panel, weights, gradient});
    return gradient;
  };
  Largest largest;
  const auto apply = [&](const Correlation::Square& square) {
    const int panel = square.panel, first = square.units.begin;
    const Moved rows{step.rule, weights_.at(panel, first), step.velocity.at(panel, first),
                     upward_.at(panel, first), scale_};
    largest.include(
        square.values
            ? kernels().momentum_step(rows, square.values, square.units.size())
            : kernels().momentum_step_by_lists(rows, square.packed, square.lists, square.step));
    transpose_square(first / kPanel, panel);
  };

  if (step.all_reduce) {
    whole_gradient_.reshape(padded(fan_in_), hidden_units_);
    for_each_square([&](const Correlation::Square& square) {
      alignas(64) float scratch[kPanel * kPanel];
      std::copy_n(visited(square, scratch), square.units.size() * kPanel,
                  whole_gradient_.at(square.panel, square.units.begin));
    });
    step.all_reduce(whole_gradient_.memory().data(), whole_gradient_.memory().size());
    owners(team).for_each_square(team, [&](Range units, int panel) {
      apply({units, panel, whole_gradient_.at(panel, units.begin)});
    });
  } else if (step.visit) {
    for_each_square([&](const Correlation::Square& square) {
      alignas(64) float scratch[kPanel * kPanel];
      apply({square.units, square.panel, visited(square, scratch)});
    });
  } else {
    for_each_square(apply);
  }
  rescale(team, largest.value(team));
}

// Packs everything again if the largest weight has crossed a power of two, which is rare.
void DenseConnection::rescale(Team& team, float largest) {
  largest_ = largest;
  if (scale_for(largest) == scale_) return;
  scale_ = scale_for(largest);
  owners(team).for_each_square(team, [&](Range units, int panel) {
    kernels().pack(weights_.tile(panel, units), scale_, upward_.at(panel, units.begin));
    transpose_square(units.begin / kPanel, panel);
  });
}

void DenseConnection::transpose_square(int visible_panel, int hidden_panel) {
  kernels().transpose_packed(upward_.at(hidden_panel, visible_panel * kPanel),
                             downward_.at(visible_panel, hidden_panel * kPanel));
}

}  // namespace dbn
