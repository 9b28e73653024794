#include "network/layer.h"

#include "weights/float_product.h"

namespace dbn {

Layer::Layer(Tile weights, const float* bias, const std::string& activation,
             std::optional<Geometry> geometry)
    : activation(activation),
      geometry(std::move(geometry)),
      fan_in(weights.rows),
      width(weights.columns),
      parameters(fan_in + 1, width),
      units_(make_hidden_units(activation == "softmax" ? "linear" : activation)),
      classes_({0, width}, {width}) {
  parameters.copy_from(weights);
  parameters.copy_from({const_cast<float*>(bias), 0, 1, width}, fan_in);
}

void Layer::apply(Tile input, Tile out) const {
  for (int panel = 0; panel < panels_in(width); ++panel) {
    const Tile x = columns_of(out, columns_in(panel));
    multiply(input, piece({0, fan_in}, panel), {x});
    activate(x, panel, x);
  }
  normalise(out);
}

void Layer::convolve(const float* image, float* out) const {
  for (int panel = 0; panel < panels_in(width); ++panel) {
    for (int index = 0; index < geometry->pieces(); ++index) {
      const Range sites = geometry->piece(index);
      alignas(64) float values[Geometry::kSitesPerPiece * kPanel];
      const Tile x{values, kPanel, sites.size(), columns_in(panel).size()};
      kernels().multiply(geometry->patches(image, sites), piece({0, fan_in}, panel), {x});
      pool(x, sites, panel, out);
    }
  }
}

void Layer::activate(Tile x, int panel, Tile out) const {
  units_->mean(x, parameters.at(panel, fan_in), out);
}

void Layer::normalise(Tile out) const {
  if (activation != "softmax") return;
  if (width > kPanel) {
    for (int row = 0; row < out.rows; ++row) kernels().softmax(row_of(out, row), width, 1);
    return;
  }
  for (int i = 0; i < divide_up(out.rows, kBlockRows);
       ++i) {  // Short rows are faster side by side.
    classes_.mean(rows_of(out, block_of(out.rows, kBlockRows, i)), {}, nullptr);
  }
}

void Layer::pool(Tile x, Range sites, int panel, float* out) const {
  const Tile pooled = geometry->pools_of(sites, out, width, panel);
  kernels().log_sum_exp_groups(x, geometry->pool_size(), pooled);
  activate(pooled, panel, pooled);
}

}  // namespace dbn
