#pragma once

#include "network/loss.h"

namespace dbn {

// The rows of one update: the labelled ones that have any weight, and then any without labels. The
// members of an ensemble are all given the same rows, and each has the weight 0 for those that it
// holds out.
class Batch {
 public:
  // If no row has weight, the last one stays, since other processes may wait for this update.
  Batch(const Rows& given, const Targets& all, int outputs, const Rows& unlabelled)
      : labelled(given), unlabelled(unlabelled) {
    for (int row = 0; row < given.count; ++row) {
      if (all.weights[row] == 0 && !(numbers_.empty() && row == given.count - 1)) continue;
      numbers_.push_back(given.numbers[row]);
      weights_.push_back(all.weights[row]);
      if (all.classes) classes_.push_back(all.classes[row]);
      if (all.values) {
        const float* values = all.values + std::ptrdiff_t{row} * outputs;
        values_.insert(values_.end(), values, values + outputs);
      }
    }
    labelled.numbers = numbers_.data();
    labelled.count = int(numbers_.size());
    targets = {classes_.data(), values_.data(), weights_.data()};
  }
  Batch(const Batch&) = delete;

  int count() const { return labelled.count + unlabelled.count; }

  // Reads some of the rows into the same rows of `out`.
  void read(Range rows, Matrix& out) const {
    const int border = std::clamp(labelled.count, rows.begin, rows.end);
    if (rows.begin < border) {
      labelled.slice({rows.begin, border}).read(out.tile({rows.begin, border}));
    }
    if (border < rows.end) {
      const Range own{border - labelled.count, rows.end - labelled.count};
      unlabelled.slice(own).read(out.tile({border, rows.end}));
    }
  }

  Rows labelled, unlabelled;
  Targets targets;  // of the labelled rows

 private:
  std::vector<std::int64_t> numbers_;
  std::vector<std::int32_t> classes_;
  std::vector<float> values_, weights_;
};

}  // namespace dbn
