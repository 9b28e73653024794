#include "network/backpropagation.h"

#include <numeric>

#include "network/convolution_trainer.h"
#include "network/dense_trainer.h"
#include "network/ramp_trainer.h"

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
    const bool is_head = &layer == &network.layers.back();
    if (!is_head) state.pace *= rule.restraint.freedom;
    state.pull = is_head ? rule.restraint.head_pull : rule.restraint.stack_pull;
    if (state.pull > 0) state.trainer->set_anchors();
  }
}

double Backpropagation::update(Team& team, const Rows& rows, const Targets& targets,
                               const Rows& unlabelled, std::uint32_t step, float rate) {
  const bool head_alone = step < rule_.restraint.head_steps;
  const bool adversarial = rule_.adversary.step > 0 && !head_alone;
  const Batch batch(rows, targets, network_.layers.back().outputs(),
                    adversarial ? unlabelled : unlabelled.slice({0, 0}));
  Pass pass{step, true};
  if (adversarial) {
    find_worst_directions(team, batch, step);
    const float grown = float(step - rule_.restraint.head_steps + 1) / (rule_.adversary.growth + 1);
    pass.move = rule_.adversary.step * std::min(grown, 1.0f);
  }
  forward(team, batch, pass);
  const double loss = compute_loss(team, batch);
  for (int layer = head(); layer >= (head_alone ? head() : 0); --layer) {
    backward(team, layer, pass);
    layers_[layer].trainer->descend(team, adam_step(layer, step, rate), all_reduce_);
  }
  return loss;
}

const Matrix& Backpropagation::input_gradient(Team& team, const Rows& rows, const Targets& targets,
                                              std::uint32_t step) {
  const Batch batch(rows, targets, network_.layers.back().outputs(), rows.slice({0, 0}));
  forward(team, batch, {step, true});
  compute_loss(team, batch);
  backward_to_inputs(team, {step, true});
  return input_gradient_;
}

// Leaves the network's answers in `answers_`, and the ways to change them in `input_gradient_`.
void Backpropagation::find_worst_directions(Team& team, const Batch& batch, std::uint32_t step) {
  forward(team, batch, {step, false});
  const Layer& last = network_.layers.back();
  const int width = last.outputs();
  Matrix& outputs = layers_.back().gradient;
  answers_.reshape(batch.count(), width);
  team.for_each_block(batch.count(), kBlockRows, [&](Range rows) {
    copy(outputs.tile(rows), answers_.tile(rows));
    last.normalise(answers_.tile(rows));
    for (int row = rows.begin; row < rows.end; ++row) {
      float* values = outputs.row(row);
      const bool labelled = row < batch.labelled.count;
      if (last.activation == "softmax") {
        const int likeliest = int(std::max_element(values, values + width) - values);
        against_class(values, width, labelled ? batch.targets.classes[row] : likeliest);
      } else if (labelled) {
        mean_less_target(values, width, batch.targets.values + std::ptrdiff_t{row} * width, 1);
      } else {
        in_any_direction(values, width, {rule_.seed, 0, step, kAdversaryUse}, row);
      }
    }
  });
  if (!rule_.adversary.shares.empty()) {
    keep_shares(answers_.tile({batch.labelled.count, batch.count()}), rule_.adversary.shares);
  }
  backward_to_inputs(team, {step, false});
}

// Each layer's input is dropout(activation(the input below, times W, plus b)). The last layer's
// output, short of any softmax, is left in its `gradient`.
void Backpropagation::forward(Team& team, const Batch& batch, Pass pass) {
  for (int layer = 0; layer <= head(); ++layer) {
    layers_[layer].input.reshape(batch.count(), network_.layers[layer].inputs());
    layers_[layer].gradient.reshape(batch.count(), network_.layers[layer].outputs());
  }
  Matrix& input = layers_[0].input;
  layers_[0].trainer->start(batch.count());
  team.for_each_block(batch.count(), kBlockRows, [&](Range rows) {
    batch.read(rows, input);
    for (int row = rows.begin; pass.move > 0 && row < rows.end; ++row) {
      move_along(input_gradient_.row(row), input.columns(), pass.move, input.row(row));
    }
    layers_[0].trainer->prepare(rows, input);
    drop(input, 0, rows, {0, input.columns()}, pass);
  });
  for (int layer = 0; layer < head(); ++layer) {
    Matrix& output = layers_[layer + 1].input;
    layers_[layer].trainer->forward(team, layers_[layer].input, output,
                                    [&](Range rows, Range units) {
                                      if (network_.layers[layer].units().takes_dropout())
                                        drop(output, layer + 1, rows, units, pass);
                                    });
  }
  LayerState& top = layers_.back();
  top.trainer->forward(team, top.input, top.gradient, [](Range, Range) {});
}

// Replaces the last layer's output by the gradient of the batch's loss: the labelled rows' mean,
// plus `consistency` times the others'. Returns the labelled rows' sum.
double Backpropagation::compute_loss(Team& team, const Batch& batch) {
  const Layer& last = network_.layers.back();
  const Targets& targets = batch.targets;
  std::vector<double> losses(batch.count());
  team.for_each_block(batch.count(), kBlockRows, [&](Range rows) {
    const Tile output = layers_.back().gradient.tile(rows);
    last.normalise(output);
    const Tile clean = inputs_ ? batch.labelled.slice(rows).read(scratch_.mine()) : Tile{};
    if (inputs_) inputs_->surprise_and_mean(output, clean, &losses[rows.begin]);
    for (int row = rows.begin; row < rows.end; ++row) {
      float* values = row_of(output, row - rows.begin);
      const int width = output.columns;
      if (row >= batch.labelled.count) {
        mean_less_target(values, width, answers_.row(row),
                         rule_.adversary.consistency / float(batch.unlabelled.count));
        continue;
      }
      const float weight = targets.weights[row], share = weight / float(batch.labelled.count);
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
void Backpropagation::backward(Team& team, int layer, Pass pass) {
  const LayerState& state = layers_[layer];
  Matrix* below = layer > 0 ? &layers_[layer - 1].gradient : nullptr;
  state.trainer->backward(team, state.gradient, below, [&](Range rows, Range units) {
    network_.layers[layer - 1].units().backward(below->tile(rows, units),
                                                state.input.tile(rows, units),
                                                pass.dropout ? 1 - rule_.dropout : 1);
  });
}

// Applies it all the way, from the last layer's gradient to `input_gradient_`.
void Backpropagation::backward_to_inputs(Team& team, Pass pass) {
  for (int layer = head(); layer > 0; --layer) backward(team, layer, pass);
  input_gradient_.reshape(layers_[0].input.rows(), layers_[0].input.columns());
  // Dropout multiplies each input by a factor, and so its gradient too.
  layers_[0].trainer->backward(
      team, layers_[0].gradient, &input_gradient_,
      [&](Range rows, Range units) { drop(input_gradient_, 0, rows, units, pass); });
}

AdamStep Backpropagation::adam_step(int layer, std::uint32_t step, float rate) const {
  constexpr double kBeta1 = 0.9;
  // Runs on tables are short, so they forget the size of early gradients sooner.
  const double beta2 = network_.layers.front().ramps ? 0.99 : 0.999;
  constexpr float kEpsilon = 1e-8f;
  const Restraint& restraint = rule_.restraint;
  const double updates = step + 1.0 - (layer == head() ? 0 : restraint.head_steps);
  const float pace = step < restraint.head_steps ? restraint.head_pace : layers_[layer].pace;
  return {float(pace * rate / (1 - std::pow(kBeta1, updates))),
          float(kBeta1),
          float(beta2),
          float(1 / std::sqrt(1 - std::pow(beta2, updates))),
          kEpsilon,
          1 - rate * rule_.weight_decay,
          layer == head() || pulls_stack ? layers_[layer].pull : 0};
}

// Applies the dropout of a layer's input to part of `values`. `units` starts at a whole panel.
void Backpropagation::drop(Matrix& values, int layer, Range rows, Range units, Pass pass) const {
  const float share = layer == 0 ? rule_.input_dropout : rule_.dropout;
  if (share == 0 || !pass.dropout) return;
  const Noise noise{rule_.seed, std::uint32_t(layer), pass.step, kDropoutUse};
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
