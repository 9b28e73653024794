#include "network/backpropagation.h"

#include <numeric>

#include "network/convolution_trainer.h"
#include "network/dense_trainer.h"
#include "network/ramp_trainer.h"
#include "network/weighted_batch.h"

namespace dbn {

Backpropagation::Backpropagation(Team& team, Network& network, const FinetuningRule& rule,
                                 const UnitGroups& inputs, AllReduce all_reduce)
    : network_(network), rule_(rule), all_reduce_(std::move(all_reduce)) {
  if (!inputs.empty()) inputs_.emplace(inputs, network.layers.front().inputs());
  int largest_fan_in = 1;
  for (const Layer& layer : network.layers) largest_fan_in = std::max(largest_fan_in, layer.fan_in);
  for (Layer& layer : network.layers) {
    LayerState& state = layers_.emplace_back();
    if (layer.geometry) {
      state.trainer = std::make_unique<ConvolutionTrainer>(team, layer);
      // Adam moves all weights alike, which is too slow for a filter's few and large ones.
      state.pace = std::sqrt(float(largest_fan_in) / float(layer.fan_in));
    } else if (layer.ramps) {
      state.trainer = std::make_unique<RampTrainer>(layer, gain_penalty, rule.input_dropout > 0);
    } else {
      state.trainer = std::make_unique<DenseTrainer>(team, layer);
    }
  }
}

double Backpropagation::update(Team& team, const Rows& batch, const Targets& targets,
                               std::uint32_t step, float rate) {
  const WeightedBatch weighted(batch, targets, network_.layers.back().outputs());
  const double loss = forward(team, weighted.rows, weighted.targets, step);
  for (int layer = int(layers_.size()) - 1; layer >= 0; --layer) {
    backward(team, layer);
    layers_[layer].trainer->descend(team, adam_step(layer, step, rate), all_reduce_);
  }
  return loss;
}

const Matrix& Backpropagation::input_gradient(Team& team, const Rows& batch, const Targets& targets,
                                              std::uint32_t step) {
  forward(team, batch, targets, step);
  for (int layer = int(layers_.size()) - 1; layer > 0; --layer) backward(team, layer);
  input_gradient_.reshape(batch.count, batch.columns);
  // Dropout multiplies each input by a factor, and so its gradient too.
  layers_[0].trainer->backward(
      team, layers_[0].gradient, &input_gradient_,
      [&](Range rows, Range units) { drop(input_gradient_, 0, rows, units, step); });
  return input_gradient_;
}

// Each layer's input is dropout(activation(the input below, times W, plus b)). Returns the loss.
double Backpropagation::forward(Team& team, const Rows& batch, const Targets& targets,
                                std::uint32_t step) {
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    layers_[layer].input.reshape(batch.count, network_.layers[layer].inputs());
    layers_[layer].gradient.reshape(batch.count, network_.layers[layer].outputs());
  }
  layers_[0].trainer->start(batch.count);
  team.for_each_block(batch.count, kBlockRows, [&](Range rows) {
    layers_[0].trainer->read(batch, rows, layers_[0].input);
    drop(layers_[0].input, 0, rows, {0, batch.columns}, step);
  });
  for (int layer = 0; layer + 1 < int(layers_.size()); ++layer) {
    Matrix& output = layers_[layer + 1].input;
    layers_[layer].trainer->forward(team, layers_[layer].input, output,
                                    [&](Range rows, Range units) {
                                      if (network_.layers[layer].units().takes_dropout())
                                        drop(output, layer + 1, rows, units, step);
                                    });
  }
  LayerState& top = layers_.back();
  top.trainer->forward(team, top.input, top.gradient, [](Range, Range) {});
  return compute_loss(team, batch, targets);
}

// Replaces the last layer's output by the gradient of the batch's mean loss.
double Backpropagation::compute_loss(Team& team, const Rows& batch, const Targets& targets) {
  const Layer& last = network_.layers.back();
  std::vector<double> losses(batch.count);
  team.for_each_block(batch.count, kBlockRows, [&](Range rows) {
    const Tile output = layers_.back().gradient.tile(rows);
    last.normalise(output);
    const Tile clean = inputs_ ? batch.slice(rows).read(scratch_.mine()) : Tile{};
    if (inputs_) inputs_->surprise_and_mean(output, clean, &losses[rows.begin]);
    for (int row = rows.begin; row < rows.end; ++row) {
      float* values = row_of(output, row - rows.begin);
      const int width = output.columns;
      const float weight = targets.weights[row], share = weight / float(batch.count);
      if (inputs_) {
        mean_less_target(values, width, row_of(clean, row - rows.begin), share);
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

// Applies the chain rule, from a layer's gradient to that of the layer below, if there is one.
void Backpropagation::backward(Team& team, int layer) {
  const LayerState& state = layers_[layer];
  Matrix* below = layer > 0 ? &layers_[layer - 1].gradient : nullptr;
  state.trainer->backward(team, state.gradient, below, [&](Range rows, Range units) {
    network_.layers[layer - 1].units().backward(below->tile(rows, units),
                                                state.input.tile(rows, units), 1 - rule_.dropout);
  });
}

AdamStep Backpropagation::adam_step(int layer, std::uint32_t step, float rate) const {
  constexpr double kBeta1 = 0.9;
  // Runs on tables are short, so they forget the size of early gradients sooner.
  const double beta2 = network_.layers.front().ramps ? 0.99 : 0.999;
  constexpr float kEpsilon = 1e-8f;
  const double updates = step + 1.0;
  return {float(layers_[layer].pace * rate / (1 - std::pow(kBeta1, updates))),
          float(kBeta1),
          float(beta2),
          float(1 / std::sqrt(1 - std::pow(beta2, updates))),
          kEpsilon,
          1 - rate * rule_.weight_decay};
}

// Applies the dropout of a layer's input to part of `values`. `units` starts at a whole panel.
void Backpropagation::drop(Matrix& values, int layer, Range rows, Range units,
                           std::uint32_t step) const {
  const float share = layer == 0 ? rule_.input_dropout : rule_.dropout;
  if (share == 0) return;
  const Noise noise{rule_.seed, std::uint32_t(layer), step, kDropoutUse};
  for (int panel = units.begin / kPanel; panel < panels_in(units.end); ++panel) {
    kernels().dropout(values.panel(panel, rows), 1 - share, noise, rows.begin, panel);
  }
}

void Backpropagation::list_shared_state(CheckpointState& checkpoint) {
  for (LayerState& layer : layers_) layer.trainer->list_state(checkpoint);
}

void Backpropagation::resume(Team& team) {
  for (LayerState& layer : layers_) layer.trainer->weights_changed(team);
}

}  // namespace dbn
