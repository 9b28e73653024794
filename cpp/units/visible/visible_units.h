// What a type of visible unit must define. Given the hidden layer, a unit's input is x = a + W h,
// and its type says what distribution that makes.
#pragma once

#include "runtime/matrix.h"

namespace dbn {

// What the distributions of a block of rows may depend on besides their inputs.
struct Conditions {
  const float* bias;       // for each unit of the layer
  const float* deviation;  // the standard deviation of each Gaussian unit of the layer
  const float* lengths;    // the number of words in each row's document
};

// A run of consecutive units of one type. Every tile is a block of at most kBlockRows rows, by the
// units of the run. A Noise starts at the block's first row.
class VisibleUnits {
 public:
  explicit VisibleUnits(Range units) : units(units) {}
  virtual ~VisibleUnits() = default;

  // Turns inputs into means, in place. Unless `log_partitions` is null, adds to each row's entry
  // the log of the sum of exp(-energy) over these units' states.
  virtual void mean(Tile x, Conditions given, double* log_partitions) const = 0;
  // Turns means into a sample, in place.
  virtual void sample(Tile means, Conditions given, Noise noise) const = 0;
  virtual void sample_given_inputs(Tile x, Conditions given, Noise noise) const {
    mean(x, given, nullptr);
    sample(x, given, noise);
  }
  // Returns the part of the energy that involves these units alone. `v` is a row of the layer.
  virtual double energy(const float* v, Conditions given) const {
    return -dot(v + units.begin, given.bias + units.begin, units.size());
  }
  // Whether states are 0 or 1. Data between the two is then taken as a mean, and sampled.
  virtual bool discrete() const = 0;

  const Range units;  // within the layer

 protected:
  // Returns `count` random numbers for each row of a block, from the kernel `uniforms` or
  // `normals`. They last until the thread's next call.
  template <class Kernel>
  Tile random_numbers(Kernel kernel, Noise noise, int rows, int count) const {
    thread_local Buffer<float> numbers;
    const int stride = noise.same_in_every_row ? 0 : count;
    const int panels = panels_in(stride * (rows - 1) + count);
    // A run needs fewer panels of numbers than it has units, so no two runs get the same ones.
    kernel(noise, 0, units.begin, panels, at_least(numbers, (panels + 1) * kPanel));
    return {numbers.data(), stride, rows, count};
  }
};

}  // namespace dbn
