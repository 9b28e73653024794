// One layer of a network: output = activation(input W + b). Every product with the weights, and
// every change to them, is a method here, so a packed copy of them would concern no other class.
#pragma once

#include <optional>

#include "units/hidden_layer.h"
#include "weights/geometry.h"

namespace dbn {

class Layer {
 public:
  // `activation` names a type of hidden unit, whose mean the layer gives, or is "softmax".
  Layer(Tile weights, const float* bias, const std::string& activation,
        std::optional<Geometry> geometry);

  int inputs() const { return geometry ? geometry->inputs() : weights_.rows(); }
  int outputs() const { return weights_.columns() * (geometry ? geometry->blocks() : 1); }
  // The weights are inputs by outputs or, in a convolution, taps by filters.
  Tile weights() const { return weights_.tile(); }
  const float* bias() const { return bias_.data(); }
  const HiddenUnits& units() const { return *units_; }

  // Writes `input` W, for some of a dense layer's outputs, to `x`.
  void multiply(Tile input, Range outputs, Tile x) const;
  // Writes `gradient` W', for some of a dense layer's inputs, to `out`.
  void multiply_transposed(Tile gradient, Range inputs, Tile out) const;
  // Turns `x` into the outputs from `first` on, in place. A softmax needs whole rows.
  void activate(Tile x, int first = 0) const;
  // Writes a convolution's pooling units (units/hidden/pooled.h) for one image to `out`. `shares`,
  // of sites by filters, gets each site's softmax within its pool. If it has only the rows for one
  // piece of the sites, each piece overwrites the last.
  void convolve(const float* image, float* out, Tile shares) const;

  // Takes Adam's step on a block of the weights, and on its biases if the block has input 0. The
  // gradient and the moments have a row for each input, and then one for the biases.
  void descend(AdamStep step, Range inputs, Range outputs, const float* gradient,
               Matrix& first_moment, Matrix& second_moment);
  void list_state(CheckpointState& checkpoint) { checkpoint.add(weights_.memory(), bias_); }

  const std::string activation;
  const std::optional<Geometry> geometry;  // of a convolution

 private:
  std::unique_ptr<const HiddenUnits> units_;  // linear ones, beneath a softmax
  Matrix weights_;
  Buffer<float> bias_;
};

}  // namespace dbn
