// Softmax groups, and draws from them.
//
// A group is often shorter than a vector. So the first two kernels take a "block": a transposed
// matrix with a row for each unit, and a lane for each of kBlockRows rows of the batch.
#pragma once

#include "kernels/isa/elementwise.h"

namespace dbn {
namespace {

// Calls body(group, lane, first, end) for each vector of each group, whose units' values lie from
// `first` up to `end`, kBlockRows apart.
template <class Body>
inline void for_each_group(float* block, Groups groups, Body body) {
  for (int group = 0; group < groups.count; ++group) {
    float* const end = block + groups.sizes[group] * kBlockRows;
    for (int lane = 0; lane < kBlockRows; lane += kLanes) body(group, lane, block + lane, end);
    block = end;
  }
}

// Turns each group's x into exp(x) / sum exp(x). Unless `log_totals` is null, adds the logarithms
// of those sums to each lane's entry.
void softmax_groups(float* block, Groups groups, double* log_totals) {
  for_each_group(block, groups, [&](int, int lane, float* first, float* end) {
    const Softmax found = softmax_down(first, end, kBlockRows);
    if (!log_totals) return;
    const Floats log_total = found.log_total();
    for (int i = 0; i < kLanes; ++i) log_totals[lane + i] += log_total[i];
  });
}

// Turns on one unit of each group, and turns off the others. A unit's probability is in proportion
// to its value or, with `of_logarithms`, to exp(its value). `uniforms` is a block with a row for
// each group.
void choose_in_groups(float* block, Groups groups, bool of_logarithms, const float* uniforms) {
  for_each_group(block, groups, [&](int group, int lane, float* first, float* end) {
    Floats total{};
    if (of_logarithms) {
      const Floats largest = largest_down(first, end, kBlockRows);
      for (float* x = first; x < end; x += kBlockRows) {
        store(x, total += quick_power_of_two((load(x) - largest) * kLog2E));
      }
    } else {
      for (float* x = first; x < end; x += kBlockRows) store(x, total += load(x));
    }
    // The chosen unit is the first whose running total passes a point below the whole.
    const Floats point = load(uniforms + group * kBlockRows + lane) * total;
    Floats passed{};
    for (float* x = first; x < end; x += kBlockRows) {
      const Floats now = point < load(x) ? Floats{} + 1 : Floats{};
      store(x, now - passed);
      passed = now;
    }
  });
}

// Moves each of some places on, by steps of `Stride` and over at most `count` rising values, to the
// first value that exceeds its point. The binary searches go in step, so that none waits for a
// load.
template <int Stride>
inline void search(const float* values, int count, const float* points, int* places, int searches) {
  for (; count > 1; count -= count / 2) {
    const int jump = count / 2 * Stride;
#pragma GCC unroll 4
    for (int i = 0; i < searches; ++i) {
      // Floats that are not negative are in the order of their bits, which compare faster.
      const bool beyond = load<int>(values + places[i] + jump - Stride) <= load<int>(points + i);
      places[i] += jump & -int(beyond);
    }
  }
}

// Replaces `count` shares by the number of times that each comes up in so many draws. `scratch` has
// room for the shares, padded to whole panels.
//
// Unit i is taken to lie in row i / 64 and column i % 64 of a table, so that running totals down
// the columns are vector sums. A draw finds its column, and then its row.
void draw_counts(float* shares, int count, const float* uniforms, int draws, float* scratch) {
  const int rows = (count + kPanel - 1) / kPanel;
  std::memset(scratch, 0, kPanel * sizeof(float));
  const float* above = scratch;
  for (int row = 0; row < rows; above = scratch + row++ * kPanel) {
    float* const totals = scratch + row * kPanel;
    if (row > 0 && row == rows - 1) std::memcpy(totals, above, kPanel * sizeof(float));
    for_each_vector(at_most(kPanel, count - row * kPanel), [&](int column, auto access) {
      float* share = shares + row * kPanel + column;
      store(totals + column, load(above + column) + access.read(share));
      access.write(share, Floats{});
    });
  }
  float before[kPanel + 1] = {};  // the total of the columns before each
  for (int c = 0; c < kPanel; ++c) before[c + 1] = before[c] + scratch[(rows - 1) * kPanel + c];
  for (int first = 0; first < draws; first += kPanel) {
    const int searches = at_most(kPanel, draws - first);
    float points[kPanel];
    int units[kPanel] = {};
    for (int i = 0; i < searches; ++i) points[i] = uniforms[first + i] * before[kPanel];
    search<1>(before + 1, at_most(kPanel, count), points, units, searches);
    for (int i = 0; i < searches; ++i) points[i] -= before[units[i]];
    search<kPanel>(scratch, rows, points, units, searches);
    // Rounding can carry a point past the end of its column.
    for (int i = 0; i < searches; ++i) ++shares[units[i] < count ? units[i] : units[i] - kPanel];
  }
}

}  // namespace
}  // namespace dbn
