#include "network/network.h"

#include "kernels/blas.h"

namespace dbn {
namespace {

// BLAS picks its method by shape, so every product has this many rows, however few are wanted. A
// row's last bits may then depend on its place in the file, but never on the other rows.
constexpr int kRowsPerTask = 240;

}  // namespace

Layer::Layer(Tile source, const float* source_bias)
    : weights(source.rows, source.columns), bias(padded(source.columns)) {
  copy(source, weights.tile());
  std::copy_n(source_bias, source.columns, bias.begin());
}

void Layer::activate(Tile preactivation, int first) const {
  if (!linear) return kernels().sigmoid(preactivation, &bias[first], preactivation);
  for (int row = 0; row < preactivation.rows; ++row) {
    for (int j = 0; j < preactivation.columns; ++j)
      preactivation.data[row * preactivation.stride + j] += bias[first + j];
  }
}

void Layer::convolve(const float* image, float* out, const Tile* shares) const {
  const int filters = weights.columns(), group = geometry->pool_size();
  thread_local Matrix scratch;
  for (int index = 0; index < geometry->pieces(); ++index) {
    const Range sites = geometry->piece(index);
    scratch.reshape(sites.size(), filters);
    const Tile preactivation = shares ? rows_of(*shares, sites) : scratch.tile();
    const Tile pooled{out + sites.begin / group * filters, filters, sites.size() / group, filters};
    geometry->apply(image, sites, weights.tile(), preactivation);
    kernels().log_sum_exp_groups(preactivation, group, pooled);
    activate(pooled, 0);
  }
}

void Network::finish(Tile preactivation) const {
  const float* bias = layers.back().bias.data();
  if (output == Output::kSigmoid) return kernels().sigmoid(preactivation, bias, preactivation);
  for (int row = 0; row < preactivation.rows; ++row) {
    float* values = preactivation.data + row * preactivation.stride;
    for (int j = 0; j < preactivation.columns; ++j) values[j] += bias[j];
    if (output == Output::kSoftmax) kernels().softmax(values, preactivation.columns);
  }
}

// Rows are independent, so each task takes its own through the whole network.
void Network::predict(Team& team, const Rows& rows, Tile out) const {
  const auto dense =
      std::find_if(layers.begin(), layers.end(), [](auto& l) { return !l.geometry; });
  if (dense == layers.end()) {
    return team.parallel_for(rows.count, [&](int row) {
      convolve(layers.size(), rows.slice({row, row + 1}), rows_of(out, {row, row + 1}));
    });
  }
  team.for_each_block(rows.count, kRowsPerTask, [&](Range block) {
    thread_local Matrix below, above;
    below.reshape(kRowsPerTask, dense->inputs());
    convolve(dense - layers.begin(), rows.slice(block), below.tile());
    for (auto layer = dense; layer != layers.end(); ++layer) {
      above.reshape(kRowsPerTask, layer->outputs());
      blas::multiply(below.tile(), layer->weights.tile(), above.tile());
      const Tile preactivation = above.tile({0, block.size()});
      if (layer + 1 == layers.end()) {
        finish(preactivation);
        copy(preactivation, rows_of(out, block));
      } else {
        layer->activate(preactivation, 0);
      }
      std::swap(below, above);
    }
  });
}

// Takes rows through the first layers, if any, one image at a time.
void Network::convolve(std::size_t depth, const Rows& rows, Tile out) const {
  if (depth == 0) return rows.read(out);
  thread_local Matrix below, above;
  for (int row = 0; row < rows.count; ++row) {
    below.reshape(1, rows.columns);
    rows.slice({row, row + 1}).read(below.tile());
    for (std::size_t layer = 0; layer < depth; ++layer) {
      above.reshape(1, layers[layer].outputs());
      layers[layer].convolve(below.row(0), above.row(0), nullptr);
      std::swap(below, above);
    }
    copy(below.tile(), rows_of(out, {row, row + 1}));
  }
}

}  // namespace dbn
