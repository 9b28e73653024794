// A feed-forward network of sigmoid layers: what a stack of RBMs becomes when it is read upwards.
#pragma once

#include <optional>

#include "runtime/rows.h"
#include "runtime/team.h"
#include "weights/geometry.h"

namespace dbn {

// What the last layer does with its weighted input.
enum class Output { kSigmoid, kSoftmax, kLinear };

struct Layer {
  Layer(Tile weights, const float* bias);

  int inputs() const { return geometry ? geometry->inputs() : weights.rows(); }
  int outputs() const { return weights.columns() * (geometry ? geometry->blocks() : 1); }
  // Turns the weighted input of a hidden layer's units, from `first` on, into their activity.
  void activate(Tile preactivation, int first) const;

  // A convolution's pooling units (units/hidden/pooled.h), for one image. Unless it is null,
  // `shares` gets a row for each site: how much of its group's soft maximum is due to it.
  void convolve(const float* image, float* out, const Tile* shares) const;

  std::optional<Geometry> geometry;  // of a convolution; those come before any other layer
  Matrix weights;                    // inputs by outputs, or taps by filters
  Buffer<float> bias;
  bool linear = false;  // for a hidden layer: no sigmoid follows
};

struct Network {
  // Fills a row of `out` for each input row.
  void predict(Team& team, const Rows& rows, Tile out) const;

  // Turns whole rows of the last layer's weighted input into its output, in place.
  void finish(Tile preactivation) const;

  std::vector<Layer> layers;
  Output output;

 private:
  void convolve(std::size_t depth, const Rows& rows, Tile out) const;
};

}  // namespace dbn
