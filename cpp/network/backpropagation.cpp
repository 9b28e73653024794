#include "network/backpropagation.h"

#include <numeric>

#include "kernels/blas.h"

namespace dbn {
namespace {

constexpr double kBeta1 = 0.9, kBeta2 = 0.999;
constexpr float kEpsilon = 1e-8f;

// Tiles trade the cost of BLAS repacking its operands for each against tasks to share out.
constexpr int kTileRows = 128;
constexpr int kTileColumns = 2 * kPanel;
constexpr int kPieceInputs = 128;
constexpr int kPieceOutputs = 8 * kPanel;
constexpr int kRowsPerLightTask = 16;

template <class Task>
void for_each_tile(Team& team, const Matrix& result, const Task& task) {
  const int blocks = divide_up(result.rows(), kTileRows);
  team.parallel_for(divide_up(result.columns(), kTileColumns) * blocks, [&](int index) {
    task(part_of(result.rows(), blocks, index % blocks),
         block_of(result.columns(), kTileColumns, index / blocks));
  });
}

}  // namespace

Backpropagation::Backpropagation(Network& network, const FinetuningRule& rule,
                                 const UnitGroups& inputs, AllReduce all_reduce)
    : network_(network), rule_(rule), all_reduce_(std::move(all_reduce)) {
  const std::vector<float> none(network.layers.front().inputs());
  if (!inputs.empty()) inputs_.emplace(inputs, int(none.size()), none.data(), none.data());
  int most_rows = 1;
  for (const Layer& layer : network.layers) most_rows = std::max(most_rows, layer.weights().rows);
  std::size_t size = 0;
  for (const Layer& layer : network.layers) {
    const int rows = layer.weights().rows, columns = layer.weights().columns;
    for (int j = 0; j < divide_up(columns, kPieceOutputs); ++j) {
      for (int i = 0; i < divide_up(rows, kPieceInputs); ++i) {
        pieces_.push_back({int(layers_.size()), block_of(rows, kPieceInputs, i),
                           block_of(padded(columns), kPieceOutputs, j), size});
        size += pieces_.back().size();
      }
    }
    LayerState& state = layers_.emplace_back();
    // Adam moves all weights alike, which is too slow for a filter's few and large ones.
    if (layer.geometry) state.pace = std::sqrt(float(most_rows) / float(rows));
    state.first_moment = state.second_moment = Matrix(rows + 1, columns);
  }
  if (all_reduce_) whole_gradient_.resize(size);
}

void Backpropagation::list_shared_state(CheckpointState& checkpoint) {
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    network_.layers[layer].list_state(checkpoint);
    checkpoint.add(layers_[layer].first_moment.memory(), layers_[layer].second_moment.memory());
  }
}

double Backpropagation::update(Team& team, const Rows& batch, const Targets& targets,
                               std::uint32_t step, float rate) {
  const int top = int(layers_.size()) - 1;
  read_batch(team, batch, step);
  for (int layer = 0; layer < top; ++layer) forward(team, layer, step);
  const double loss = compute_loss(team, batch, targets);
  for (int layer = top; layer >= 0; --layer) {
    network_.layers[layer].geometry ? backward_convolution(team, layer) : backward(team, layer);
  }

  descend(team, step, rate);
  return loss;
}

// Takes Adam's step on every layer, given the gradient at each one's preactivation.
void Backpropagation::descend(Team& team, std::uint32_t step, float rate) {
  const double updates = step + 1.0;
  const AdamStep adam{float(rate / (1 - std::pow(kBeta1, updates))),
                      float(kBeta1),
                      float(kBeta2),
                      float(1 / std::sqrt(1 - std::pow(kBeta2, updates))),
                      kEpsilon,
                      1 - rate * rule_.weight_decay};
  const auto for_each_piece = [&](auto task) {
    team.parallel_for(int(pieces_.size()), [&](int index) { task(pieces_[index]); });
  };
  const auto apply = [&](const Piece& piece, const float* gradient) {
    LayerState& state = layers_[piece.layer];
    AdamStep own = adam;
    own.rate *= state.pace;
    network_.layers[piece.layer].descend(own, piece.inputs, piece.outputs, gradient,
                                         state.first_moment, state.second_moment);
  };
  if (all_reduce_) {
    for_each_piece(
        [&](const Piece& piece) { differentiate(piece, &whole_gradient_[piece.offset]); });
    all_reduce_(whole_gradient_.data(), whole_gradient_.size());
    for_each_piece([&](const Piece& piece) { apply(piece, &whole_gradient_[piece.offset]); });
  } else {
    for_each_piece([&](const Piece& piece) {  // Each piece is applied while it is in cache.
      float* gradient = at_least(piece_gradient_.mine(), piece.size());
      differentiate(piece, gradient);
      apply(piece, gradient);
    });
  }
}

void Backpropagation::read_batch(Team& team, const Rows& batch, std::uint32_t step) {
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    layers_[layer].input.reshape(batch.count, network_.layers[layer].inputs());
    layers_[layer].gradient.reshape(batch.count, network_.layers[layer].outputs());
  }
  team.for_each_block(batch.count, kRowsPerLightTask, [&](Range rows) {
    batch.slice(rows).read(layers_[0].input.tile(rows));
    drop(0, rows, {0, batch.columns}, step);
  });
}

// Computes the next layer's input, which is dropout(activation(input W + b)).
void Backpropagation::forward(Team& team, int layer, std::uint32_t step) {
  const Layer& weighted = network_.layers[layer];
  LayerState& state = layers_[layer];
  Matrix& output = layers_[layer + 1].input;
  if (weighted.geometry) {
    const int sites = weighted.geometry->sites();
    state.sites.reshape(output.rows() * sites, weighted.weights().columns);
    return team.parallel_for(output.rows(), [&](int row) {
      const Tile shares = state.sites.tile({row * sites, (row + 1) * sites});
      weighted.convolve(state.input.row(row), output.row(row), shares);
      drop(layer + 1, {row, row + 1}, {0, output.columns()}, step);
    });
  }
  for_each_tile(team, output, [&](Range rows, Range units) {
    const Tile x = output.tile(rows, units);
    weighted.multiply(state.input.tile(rows), units, x);
    weighted.activate(x, units.begin);
    if (weighted.units().takes_dropout()) drop(layer + 1, rows, units, step);
  });
}

// Runs the last layer, and leaves the gradient of the batch's mean loss at its preactivation.
double Backpropagation::compute_loss(Team& team, const Rows& batch, const Targets& targets) {
  const Layer& last = network_.layers.back();
  LayerState& top = layers_.back();
  const int count = top.input.rows();
  std::vector<double> losses(count);
  team.for_each_block(count, kRowsPerLightTask, [&](Range rows) {
    const Tile output = top.gradient.tile(rows);
    last.multiply(top.input.tile(rows), {0, output.columns}, output);
    last.activate(output);
    Matrix& clean = scratch_.mine();  // the batch without dropout
    if (inputs_) batch.slice(rows).read(clean);
    for (int row = rows.begin; row < rows.end; ++row) {
      float* values = top.gradient.row(row);
      const int width = output.columns;
      const float weight = targets.weights[row], share = weight / float(count);
      if (inputs_) {
        losses[row] = negative_log_likelihood(*inputs_, values, clean.row(row - rows.begin), share);
      } else if (last.activation == "softmax") {
        losses[row] =
            cross_entropy(values, width, targets.classes[row], rule_.label_smoothing, share);
      } else {
        losses[row] =
            squared_error(values, width, targets.values + std::ptrdiff_t{row} * width, share);
      }
      losses[row] *= weight;
    }
  });
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

// Applies the chain rule, from a layer's gradient to that of the layer below.
void Backpropagation::backward(Team& team, int layer) {
  if (layer == 0) return;
  const LayerState& state = layers_[layer];
  const Matrix& below = layers_[layer - 1].gradient;
  for_each_tile(team, below, [&](Range rows, Range units) {
    const Tile gradient = below.tile(rows, units);
    network_.layers[layer].multiply_transposed(state.gradient.tile(rows), units, gradient);
    network_.layers[layer - 1].units().backward(gradient, state.input.tile(rows, units),
                                                1 - rule_.dropout);
  });
}

// Does the same for a convolution, where a pool's gradient is first shared out among its sites.
void Backpropagation::backward_convolution(Team& team, int layer) {
  const Tile weights = network_.layers[layer].weights();
  const Geometry& geometry = *network_.layers[layer].geometry;
  LayerState& state = layers_[layer];
  team.parallel_for(state.input.rows(), [&](int row) {
    const Tile sites = state.sites.tile({row * geometry.sites(), (row + 1) * geometry.sites()});
    kernels().scale_groups(sites, geometry.pool_size(), by_block(layer, row), sites);
    if (layer == 0) return;
    const Tile below = layers_[layer - 1].gradient.tile({row, row + 1});
    fill(below, 0);
    geometry.add_transposed(sites, weights, below.data, scratch_.mine());
    network_.layers[layer - 1].units().backward(below, state.input.tile({row, row + 1}),
                                                1 - rule_.dropout);
  });
  const auto hidden = [&](int panel, Range rows) { return state.sites.panel(panel, rows); };
  state.filters.compute(team, geometry, weights.columns, {{state.input, hidden, 1}});
}

// Returns one row of a convolution's gradient, as pooling blocks by filters.
Tile Backpropagation::by_block(int layer, int row) const {
  const Layer& weighted = network_.layers[layer];
  const int filters = weighted.weights().columns;
  return {layers_[layer].gradient.tile({row, row + 1}).data, filters, weighted.geometry->blocks(),
          filters};
}

// Writes a piece of dW = input' gradient, and in the row below it that piece's part of db.
void Backpropagation::differentiate(const Piece& piece, float* gradient) const {
  const LayerState& state = layers_[piece.layer];
  const int rows = piece.inputs.size(), width = piece.outputs.size();
  const Layer& layer = network_.layers[piece.layer];
  const Range outputs{piece.outputs.begin, std::min(piece.outputs.end, layer.weights().columns)};
  float* const of_bias = gradient + rows * width;
  std::fill_n(of_bias, width, 0.0f);
  if (layer.geometry) {
    state.filters.read(piece.inputs, outputs, {gradient, width, rows, width});
    for (int row = 0; piece.inputs.begin == 0 && row < state.input.rows(); ++row) {
      kernels().add_column_sums(columns_of(by_block(piece.layer, row), outputs), 1, of_bias);
    }
    return;
  }
  const Tile above = columns_of(state.gradient.tile(), outputs);
  blas::multiply(blas::transposed(columns_of(state.input.tile(), piece.inputs)), above,
                 {gradient, width, rows, above.columns});
  fill({gradient + above.columns, width, rows, width - above.columns}, 0);
  if (piece.inputs.begin == 0) kernels().add_column_sums(above, 1, of_bias);
}

// Applies dropout to part of a layer's input. `units` starts at a whole panel.
void Backpropagation::drop(int layer, Range rows, Range units, std::uint32_t step) {
  const float share = layer == 0 ? rule_.input_dropout : rule_.dropout;
  if (share == 0) return;
  const Noise noise{rule_.seed, std::uint32_t(layer), step, kDropoutUse};
  for (int panel = units.begin / kPanel; panel < panels_in(units.end); ++panel) {
    kernels().dropout(layers_[layer].input.panel(panel, rows), 1 - share, noise, rows.begin, panel);
  }
}

}  // namespace dbn
