#pragma once

#include "network/loss.h"

namespace dbn {

// The rows of a batch that have any weight. The members of an ensemble are all given the same
// batches, in which each has the weight 0 for the rows that it holds out.
class WeightedBatch {
 public:
  // If no row has weight, the last one stays, since other processes may wait for this update.
  WeightedBatch(const Rows& batch, const Targets& all, int outputs) : rows(batch) {
    for (int row = 0; row < batch.count; ++row) {
      if (all.weights[row] == 0 && !(numbers_.empty() && row == batch.count - 1)) continue;
      numbers_.push_back(batch.numbers[row]);
      weights_.push_back(all.weights[row]);
      if (all.classes) classes_.push_back(all.classes[row]);
      if (all.values) {
        const float* values = all.values + std::ptrdiff_t{row} * outputs;
        values_.insert(values_.end(), values, values + outputs);
      }
    }
    rows.numbers = numbers_.data();
    rows.count = int(numbers_.size());
    targets = {classes_.data(), values_.data(), weights_.data()};
  }
  WeightedBatch(const WeightedBatch&) = delete;

  Rows rows;
  Targets targets;

 private:
  std::vector<std::int64_t> numbers_;
  std::vector<std::int32_t> classes_;
  std::vector<float> values_, weights_;
};

}  // namespace dbn
