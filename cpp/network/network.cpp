#include "network/network.h"

namespace dbn {

// Rows are independent, so each task takes its own through the whole network.
void Network::predict(Team& team, const Rows& rows, Tile out) const {
  // More rows make better use of each weight that is fetched, but images take much room.
  const int rows_per_task = layers.front().geometry ? 12 : 132;
  team.for_each_block(rows.count, rows_per_task, [&](Range block) {
    thread_local Matrix below, above;
    rows.slice(block).read(below);
    for (const Layer& layer : layers) {
      above.reshape(block.size(), layer.outputs());
      if (layer.geometry) {
        for (int row = 0; row < block.size(); ++row) layer.convolve(below.row(row), above.row(row));
      } else {
        layer.apply(below.tile(), above.tile());
      }
      std::swap(below, above);
    }
    copy(below.tile(), rows_of(out, block));
  });
}

}  // namespace dbn
