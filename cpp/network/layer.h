// One layer of a network: output = activation(input W + b), in float32.
#pragma once

#include <optional>

#include "network/ramps.h"
#include "units/hidden_layer.h"
#include "units/visible/softmax.h"
#include "weights/geometry.h"

namespace dbn {

class Layer {
 public:
  // `activation` names a type of hidden unit, whose mean the layer gives, or is "softmax".
  Layer(Tile weights, const float* bias, const std::string& activation,
        std::optional<Geometry> geometry, std::shared_ptr<const Ramps> ramps);

  int inputs() const { return geometry ? geometry->inputs() : ramps ? ramps->columns() : fan_in; }
  int outputs() const { return width * (geometry ? geometry->blocks() : 1); }
  const HiddenUnits& units() const { return *units_; }
  Range columns_in(int panel) const { return block_of(width, kPanel, panel); }
  // Returns some rows of the parameters, by the columns of one panel.
  Tile piece(Range rows, int panel) const {
    return columns_of(parameters.tile(panel, rows), {0, columns_in(panel).size()});
  }

  // Writes a dense layer's outputs for each row of `input`. Rows are padded to whole panels.
  void apply(Tile input, Tile out) const;
  // Writes a convolution's outputs for one image.
  void convolve(const float* image, float* out) const;
  // Writes a panel of the outputs of a layer with ramps, for some rows that have been located.
  void look_up(const Ramps::Places& places, Range rows, int panel, Tile out) const;
  // Those three leave a softmax to this, which needs whole rows.
  void normalise(Tile out) const;

  // Takes input W for one panel.
  void activate(Tile x, int panel, Tile out) const;
  // Takes input W for some sites and a panel of filters, and writes their pooling units
  // (units/hidden/pooled.h) to the image's outputs. `x` becomes each site's share of its pool.
  void pool(Tile x, Range sites, int panel, float* out) const;

  // With ramps: a column's units, and making its table anew after its weights or gains changed.
  ColumnUnits units_of(int column) const { return ramps->describe(column, &gains[2 * column]); }
  const float* table_of(int column, int panel) const {
    return tables_.at(panel, ramps->rows_of(column).begin);
  }
  void tabulate(int column);
  void tabulate_all();
  // Writes W, with any gains multiplied in.
  void copy_weights_to(Tile weights) const;

  const std::string activation;
  const std::shared_ptr<const Ramps> ramps;  // of a first layer on a table
  const std::optional<Geometry> geometry;    // of a convolution
  // W is inputs by outputs or, in a convolution, taps by filters.
  const int fan_in, width;
  FloatPanels parameters;  // the rows of W, and then b
  // With ramps, two for each column. They multiply the weights of its value and of its other units.
  std::vector<float> gains;

 private:
  FloatPanels tables_;                        // of all the columns
  std::unique_ptr<const HiddenUnits> units_;  // linear ones, beneath a softmax
  SoftmaxUnits classes_;
};

}  // namespace dbn
