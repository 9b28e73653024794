// What a type of visible unit must define. Given the hidden layer, a unit's input is x = a + W h,
// and its type says what distribution that makes.
#pragma once

#include <utility>

#include "runtime/matrix.h"

namespace dbn {

// One row's random numbers, one for each unit. Each kind is made when it is first asked for.
class RowNoise {
 public:
  void start(Noise noise, int row, int units) {
    noise_ = noise;
    row_ = row;
    units_ = units;
    has_uniforms_ = has_normals_ = false;
  }

  const float* uniforms() {
    if (!std::exchange(has_uniforms_, true)) fill(kernels().uniforms, 0, units_, uniforms_);
    return uniforms_.data();
  }
  const float* normals() {
    if (!std::exchange(has_normals_, true)) fill(kernels().normals, 1, units_, normals_);
    return normals_.data();
  }
  // Any number of uniforms, independent of those above.
  const float* more_uniforms(int count) { return fill(kernels().uniforms, 2, count, more_); }

 private:
  template <class Kernel>
  const float* fill(Kernel kernel, std::uint32_t kind, int count, Buffer<float>& values) const {
    Noise noise = noise_;
    noise.purpose |= kind << 6;
    kernel(noise, row_, panels_in(count), at_least(values, padded(count)));
    return values.data();
  }

  Noise noise_{};
  int row_ = 0, units_ = 0;
  bool has_uniforms_ = false, has_normals_ = false;
  Buffer<float> uniforms_, normals_, more_;
};

// What one row's distribution may depend on besides its input.
struct Conditions {
  const float* bias;       // the row's bias for each unit
  const float* deviation;  // the standard deviation of each Gaussian unit
  float length;            // the number of words in the row's document
};

// A group of consecutive units of one type. Every pointer is to a whole row of the layer.
class VisibleUnits {
 public:
  explicit VisibleUnits(Range range) : begin(range.begin), end(range.end) {}
  virtual ~VisibleUnits() = default;

  // Turns inputs into means, in place.
  virtual void mean(float* x, Conditions given) const = 0;
  // Turns means into a sample, in place.
  virtual void sample(float* x, Conditions given, RowNoise& noise) const = 0;
  // Returns -log p(v | x).
  virtual double negative_log_likelihood(const float* x, const float* v,
                                         Conditions given) const = 0;
  // Returns the log of the sum of exp(-energy) over these units' states, given their inputs.
  virtual double log_partition(const float* x, Conditions given) const = 0;
  // Returns the part of the energy that involves these units alone.
  virtual double energy(const float* v, Conditions given) const {
    return -dot(v + begin, given.bias + begin, end - begin);
  }
  // Whether states are 0 or 1. Data between the two is then taken as a mean, and sampled.
  virtual bool discrete() const = 0;

  const int begin, end;
};

}  // namespace dbn
