#include "network/network.h"

namespace dbn {
namespace {

// Returns the last layer's output, short of any softmax. It lasts until this thread's next call.
Matrix& pass(const Network& network, const Matrix& input, const Ramps::Places& places) {
  thread_local Matrix outputs[2];
  const Matrix* below = &input;
  Matrix* above = nullptr;
  const Range rows{0, input.rows()};
  for (const Layer& layer : network.layers) {
    above = &outputs[below == &outputs[0]];
    above->reshape(rows.size(), layer.outputs());
    if (layer.geometry) {
      for (int row = 0; row < rows.end; ++row) layer.convolve(below->row(row), above->row(row));
    } else if (layer.ramps) {
      for (int panel = 0; panel < panels_in(layer.width); ++panel) {
        layer.look_up(places, rows, panel, above->tile(rows, layer.columns_in(panel)));
      }
    } else {
      layer.apply(below->tile(), above->tile());
    }
    below = above;
  }
  return *above;
}

void add(Tile values, float share, Tile sums) {
  for (int row = 0; row < values.rows; ++row) {
    const float* from = row_of(values, row);
    float* to = row_of(sums, row);
    for (int column = 0; column < values.columns; ++column) to[column] += share * from[column];
  }
}

}  // namespace

// Rows are independent, so each task takes its own through all the networks.
void predict(Team& team, const std::vector<const Network*>& members, const Rows& rows, Tile out) {
  const Layer &first = members[0]->layers.front(), &last = members[0]->layers.back();
  // More rows make better use of each weight that is fetched, but images take much room. A row's
  // result does not depend on its task, so every thread can have as many.
  const int most_rows = first.geometry ? 12 : 132;
  const int tasks = team.size() * divide_up(rows.count, team.size() * most_rows);
  team.parallel_for(std::min(tasks, rows.count), [&](int task) {
    const Range block = part_of(rows.count, std::min(tasks, rows.count), task);
    thread_local Matrix input, mean;
    thread_local Ramps::Places places;
    rows.slice(block).read(input);
    if (first.ramps) {
      places.reshape(block.size(), first.ramps->columns());
      first.ramps->locate(input.tile(), 0, places);
    }
    if (members.size() > 1) {
      mean.reshape(block.size(), last.outputs());
      fill(mean.tile(), 0);
      for (const Network* member : members) {
        add(pass(*member, input, places).tile(), 1 / float(members.size()), mean.tile());
      }
    }
    const Tile output = (members.size() > 1 ? mean : pass(*members[0], input, places)).tile();
    last.normalise(output);
    copy(output, rows_of(out, block));
  });
}

}  // namespace dbn
