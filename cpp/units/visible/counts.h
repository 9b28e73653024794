#pragma once

#include <numeric>

#include "units/visible/softmax.h"

namespace dbn {

// Word counts, as a replicated softmax (Salakhutdinov and Hinton, 2009): one softmax over the
// vocabulary, drawn once for each word of the document. The hidden biases are multiplied by that
// length too (units/bias.h), so that they keep pace with the words' input.
struct CountUnits : SoftmaxUnits {
  using SoftmaxUnits::SoftmaxUnits;

  void mean(float* x, Conditions given) const override {
    SoftmaxUnits::mean(x, given);
    for (int k = begin; k < end; ++k) x[k] *= given.length;
  }

  void sample(float* x, Conditions given, RowNoise& noise) const override {
    thread_local std::vector<double> cumulative;
    cumulative.resize(end - begin);
    std::inclusive_scan(x + begin, x + end, cumulative.begin(), std::plus<double>(), 0.0);
    std::fill(x + begin, x + end, 0.0f);
    const int words = int(given.length);
    const float* uniform = noise.more_uniforms(words);
    for (int word = 0; word < words; ++word) {
      const double point = uniform[word] * cumulative.back();
      const auto found = std::upper_bound(cumulative.begin(), cumulative.end() - 1, point);
      ++x[begin + (found - cumulative.begin())];
    }
  }

  double log_partition(const float* x, Conditions given) const override {
    return given.length * SoftmaxUnits::log_partition(x, given);
  }

  bool discrete() const override { return false; }
};

}  // namespace dbn
