#include "network/network.h"

namespace dbn {
namespace {

// BLAS picks its method by shape, so every product has this many rows, however few are wanted. A
// row's last bits may then depend on its place in the file, but never on the other rows.
constexpr int kRowsPerTask = 240;

// Takes rows through the layers from `first` up to `end`, which are convolutions, one image at a
// time.
void convolve(const Layer* first, const Layer* end, const Rows& rows, Tile out) {
  if (first == end) return rows.read(out);
  thread_local Matrix below, above, shares;
  for (int row = 0; row < rows.count; ++row) {
    rows.slice({row, row + 1}).read(below);
    for (const Layer* layer = first; layer != end; ++layer) {
      above.reshape(1, layer->outputs());
      shares.reshape(Geometry::kSitesPerPiece, layer->weights().columns);
      layer->convolve(below.row(0), above.row(0), shares.tile());
      std::swap(below, above);
    }
    copy(below.tile(), rows_of(out, {row, row + 1}));
  }
}

}  // namespace

// Rows are independent, so each task takes its own through the whole network.
void Network::predict(Team& team, const Rows& rows, Tile out) const {
  const Layer *first = layers.data(), *end = first + layers.size();
  const Layer* dense = std::find_if(first, end, [](const Layer& layer) { return !layer.geometry; });
  team.for_each_block(rows.count, dense == end ? 1 : kRowsPerTask, [&](Range block) {
    if (dense == end) return convolve(first, end, rows.slice(block), rows_of(out, block));
    thread_local Matrix below, above;
    below.reshape(kRowsPerTask, dense->inputs());
    convolve(first, dense, rows.slice(block), below.tile());
    for (const Layer* layer = dense; layer != end; ++layer) {
      above.reshape(kRowsPerTask, layer->outputs());
      layer->multiply(below.tile(), {0, layer->outputs()}, above.tile());
      layer->activate(above.tile({0, block.size()}));
      std::swap(below, above);
    }
    copy(below.tile(), rows_of(out, block));
  });
}

}  // namespace dbn
