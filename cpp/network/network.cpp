#include "network/network.h"

#include "kernels/blas.h"

namespace dbn {
namespace {

// BLAS picks its method by shape, so every product has this many rows, however few are wanted. A
// row's last bits may then depend on its place in the file, but never on the other rows.
constexpr int kRowsPerTask = 240;

}  // namespace

DenseLayer::DenseLayer(Tile source, const float* source_bias)
    : weights(source.rows, source.columns), bias(padded(source.columns)) {
  copy(source, weights.tile());
  std::copy_n(source_bias, source.columns, bias.begin());
}

void DenseLayer::activate(Tile drive, int first) const {
  if (!linear) return kernels().sigmoid(drive, &bias[first], drive);
  for (int row = 0; row < drive.rows; ++row) {
    for (int j = 0; j < drive.columns; ++j) drive.data[row * drive.stride + j] += bias[first + j];
  }
}

void Network::finish(Tile drive) const {
  const float* bias = layers.back().bias.data();
  if (output == Output::kSigmoid) return kernels().sigmoid(drive, bias, drive);
  for (int row = 0; row < drive.rows; ++row) {
    float* values = drive.data + row * drive.stride;
    for (int j = 0; j < drive.columns; ++j) values[j] += bias[j];
    if (output == Output::kSoftmax) kernels().softmax(values, drive.columns);
  }
}

// Rows are independent, so each task takes its own through the whole network.
void Network::predict(Team& team, const Rows& rows, Tile out) const {
  team.share(divide_up(rows.count, kRowsPerTask), [&](int task) {
    const Range block = block_of(rows.count, kRowsPerTask, task);
    thread_local Matrix below, above;
    below.reshape(kRowsPerTask, rows.columns);
    rows.slice(block).read(below.tile());
    for (const DenseLayer& layer : layers) {
      above.reshape(kRowsPerTask, layer.outputs());
      blas::multiply(below.tile(), layer.weights.tile(), above.tile());
      const Tile drive = above.tile({0, block.size()});
      if (&layer == &layers.back()) {
        finish(drive);
        copy(drive, rows_of(out, block));
      } else {
        layer.activate(drive, 0);
      }
      std::swap(below, above);
    }
  });
}

}  // namespace dbn
