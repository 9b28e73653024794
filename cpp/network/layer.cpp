#include "network/layer.h"

#include "weights/float_product.h"

namespace dbn {

Layer::Layer(Tile weights, const float* bias, const std::string& activation,
             std::optional<Geometry> geometry, std::shared_ptr<const Ramps> ramps)
    : activation(activation),
      ramps(ramps),
      geometry(std::move(geometry)),
      fan_in(weights.rows),
      width(weights.columns),
      parameters(fan_in + 1, width),
      units_(make_hidden_units(activation == "softmax" ? "linear" : activation)),
      classes_({0, width}, {width}) {
  parameters.copy_from(weights);
  parameters.copy_from({const_cast<float*>(bias), 0, 1, width}, fan_in);
  if (!ramps) return;
  gains.assign(2 * ramps->columns(), 1);
  tables_.reshape(ramps->table_rows(), width);
  tabulate_all();
}

void Layer::apply(Tile input, Tile out) const {
  for (int panel = 0; panel < panels_in(width); ++panel) {
    const Tile x = columns_of(out, columns_in(panel));
    multiply(input, piece({0, fan_in}, panel), {x});
    activate(x, panel, x);
  }
}

void Layer::look_up(const Ramps::Places& places, Range rows, int panel, Tile out) const {
  fill(columns_of(out, {0, kPanel}), 0);
  for (int column = 0; column < ramps->columns(); ++column) {
    kernels().add_from_table(table_of(column, panel), ramps->lookups(places, column, rows), out);
  }
  activate(out, panel, out);
}

void Layer::tabulate(int column) {
  for (int panel = 0; panel < panels_in(width); ++panel) {
    kernels().tabulate(units_of(column), parameters.at(panel, ramps->units_of(column).begin),
                       tables_.at(panel, ramps->rows_of(column).begin));
  }
}

void Layer::tabulate_all() {
  for (int column = 0; column < ramps->columns(); ++column) tabulate(column);
}

void Layer::copy_weights_to(Tile weights) const {
  parameters.copy_to(weights);
  for (int column = 0; ramps && column < ramps->columns(); ++column) {
    const ColumnUnits units = units_of(column);
    for (int unit = 0; unit < units.count; ++unit) {
      float* row = row_of(weights, ramps->units_of(column).begin + unit);
      const float gain = units.gains[units.knots && unit == 0 ? 0 : 1];
      std::for_each(row, row + width, [&](float& weight) { weight *= gain; });
    }
  }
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
