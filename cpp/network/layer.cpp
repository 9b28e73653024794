#include "network/layer.h"

#include "kernels/blas.h"

namespace dbn {

Layer::Layer(Tile weights, const float* bias, const std::string& activation,
             std::optional<Geometry> geometry)
    : activation(activation),
      geometry(std::move(geometry)),
      units_(make_hidden_units(activation == "softmax" ? "linear" : activation)),
      weights_(weights.rows, weights.columns),
      bias_(padded(weights.columns)) {
  copy(weights, weights_.tile());
  std::copy_n(bias, weights.columns, bias_.begin());
}

void Layer::multiply(Tile input, Range outputs, Tile x) const {
  blas::multiply(input, columns_of(weights(), outputs), x);
}

void Layer::multiply_transposed(Tile gradient, Range inputs, Tile out) const {
  blas::multiply(gradient, blas::transposed(weights_.tile(inputs)), out);
}

void Layer::activate(Tile x, int first) const {
  units_->mean(x, &bias_[first], x);
  if (activation != "softmax") return;
  for (int row = 0; row < x.rows; ++row) kernels().softmax(x.data + row * x.stride, x.columns);
}

void Layer::convolve(const float* image, float* out, Tile shares) const {
  const int filters = weights_.columns(), pool = geometry->pool_size();
  for (int index = 0; index < geometry->pieces(); ++index) {
    const Range sites = geometry->piece(index);
    const Tile x =
        rows_of(shares, shares.rows == geometry->sites() ? sites : Range{0, sites.size()});
    const Tile pooled{out + sites.begin / pool * filters, filters, sites.size() / pool, filters};
    geometry->apply(image, sites, weights(), x);
    kernels().log_sum_exp_groups(x, pool, pooled);
    activate(pooled);
  }
}

void Layer::descend(AdamStep step, Range inputs, Range outputs, const float* gradient,
                    Matrix& first_moment, Matrix& second_moment) {
  const auto apply = [&](int row, float* parameters) {
    kernels().adam_step(step, gradient, outputs.size(), first_moment.row(row) + outputs.begin,
                        second_moment.row(row) + outputs.begin, parameters + outputs.begin);
    gradient += outputs.size();
  };
  for (int i = inputs.begin; i < inputs.end; ++i) apply(i, weights_.row(i));
  step.shrink = 1;  // Biases do not decay.
  if (inputs.begin == 0) apply(weights_.rows(), bias_.data());
}

}  // namespace dbn
