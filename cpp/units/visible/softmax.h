#pragma once

#include "units/visible/visible_units.h"

namespace dbn {

// Categories, one for each group of units: exactly one unit of a group is on, unit k with a
// probability proportional to exp(x_k).
struct SoftmaxUnits : VisibleUnits {
  SoftmaxUnits(Range units, std::vector<int> sizes)
      : VisibleUnits(units), sizes(std::move(sizes)) {}

  void mean(Tile x, Conditions, double* log_partitions) const override {
    double log_totals[kBlockRows] = {};
    transposed(x, [&](float* block) {
      kernels().softmax_groups(block, groups(), log_partitions ? log_totals : nullptr);
    });
    for (int row = 0; log_partitions && row < x.rows; ++row) log_partitions[row] += log_totals[row];
  }

  // A group's means add up to less than 1 if some of its categories are ruled out.
  void sample(Tile means, Conditions, Noise noise) const override { choose(means, false, noise); }

  void sample_given_inputs(Tile x, Conditions, Noise noise) const override {
    choose(x, true, noise);
  }

  bool discrete() const override { return true; }

 private:
  Groups groups() const { return {sizes.data(), int(sizes.size())}; }

  // Lets `change` work on the values as the kernels take them: with a row for each unit.
  template <class Change>
  static void transposed(Tile values, Change change) {
    thread_local Buffer<float> space;
    const Tile block = transpose_into(space, values);
    change(block.data);
    kernels().transpose(block, values);
  }

  void choose(Tile values, bool of_logarithms, Noise noise) const {
    thread_local Buffer<float> space;
    const Tile uniforms = random_numbers(kernels().uniforms, noise, values.rows, groups().count);
    transposed(values, [&](float* block) {
      kernels().choose_in_groups(block, groups(), of_logarithms,
                                 transpose_into(space, uniforms).data);
    });
  }

  static Tile transpose_into(Buffer<float>& space, Tile values) {
    float* data = at_least(space, std::size_t(values.columns) * kBlockRows);
    const Tile block{data, kBlockRows, values.columns, kBlockRows};
    kernels().transpose(values, block);
    return block;
  }

  const std::vector<int> sizes;  // of the groups
};

}  // namespace dbn
