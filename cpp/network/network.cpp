#include "network/network.h"

namespace dbn {

// Rows are independent, so each task takes its own through the whole network.
void Network::predict(Team& team, const Rows& rows, Tile out) const {
  // More rows make better use of each weight that is fetched, but images take much room. A row's
  // result does not depend on its task, so every thread can have as many.
  const int most_rows = layers.front().geometry ? 12 : 132;
  const int tasks = team.size() * divide_up(rows.count, team.size() * most_rows);
  team.parallel_for(std::min(tasks, rows.count), [&](int task) {
    const Range block = part_of(rows.count, std::min(tasks, rows.count), task);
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
