#include "learning/up_down.h"

#include <numeric>

namespace dbn {
namespace {

// Puts binary hidden states where the step expects their means, for <v h>.
void use_as_means(Team& team, const States& hidden, FloatPanels& means) {
  means.reshape(hidden.rows(), hidden.units());
  team.parallel_for(panels_in(hidden.units()), [&](int panel) {
    kernels().from_bits(hidden.bits().at(panel, 0), means.tile(panel, {0, hidden.rows()}));
  });
}

}  // namespace

UpDown::UpDown(const std::vector<Rbm*>& recognition, const std::vector<Rbm*>& generative, Rbm& top,
               const LearningRule& rule, float lower_share, const AllReduce& all_reduce)
    : seed_(rule.seed), lower_share_(lower_share), top_(top, rule, all_reduce) {
  AscentRule lower = rule.ascent;
  lower.learn_variances = false;  // the two directions share them
  for (std::size_t i = 0; i < recognition.size(); ++i) {
    layers_.emplace_back(*recognition[i], *generative[i], lower, all_reduce);
  }
}

void UpDown::update(Team& team, const Rows& batch, const Rows* labels, std::uint32_t step,
                    float rate) {
  wake(team, batch, step);
  top_.update(team, top_batch(team, labels), step, rate);
  sleep(team, step);
  for (Layer& layer : layers_) {
    layer.wake.step(team, step, lower_share_ * rate);
    layer.sleep.step(team, step, lower_share_ * rate);
  }
}

// A sample of p(v | h) stands for its mean: it has the same expectation, and the speed of bits.
void UpDown::wake(Team& team, const Rows& batch, std::uint32_t step) {
  for (int i = 0; i < int(layers_.size()); ++i) {
    const Layer& layer = layers_[i];
    Phase &real = layers_[i].wake.data, &predicted = layers_[i].wake.model;
    const Draws noise = draws(i, 0, step);
    if (i == 0) {
      layer.up.visible_layer.observe(team, batch, noise.data(), real.visible);
    } else {
      real.visible.copy_bits(layers_[i - 1].wake.data.hidden, layer.up.visible_units());
    }
    layer.up.hidden_given_visible(team, real.visible, noise.hidden(0), nullptr, &real.hidden);
    predicted.visible.context = real.visible.context;
    layer.down.visible_given_hidden(team, real.hidden, noise.visible(0), predicted.visible);
    use_as_means(team, real.hidden, real.hidden_means);
    use_as_means(team, real.hidden, predicted.hidden_means);
  }
}

void UpDown::sleep(Team& team, std::uint32_t step) {
  const States* above = &top_.samples();
  for (int i = int(layers_.size()) - 1; i >= 0; --i) {
    Layer& layer = layers_[i];
    Phase &dreamt = layer.sleep.data, &guessed = layer.sleep.model;
    dreamt.hidden.copy_bits(*above, layer.down.hidden_units());
    dreamt.visible.context.repeat(layer.wake.data.visible.context, above->rows());
    layer.down.visible_given_hidden(team, dreamt.hidden, draws(i, 1, step).visible(0),
                                    dreamt.visible);
    use_as_means(team, dreamt.hidden, dreamt.hidden_means);
    guessed.visible = dreamt.visible;
    layer.up.hidden_given_visible(team, guessed.visible, {}, &guessed.hidden_means, nullptr);
    above = &dreamt.visible;
  }
}

// Returns the top RBM's batch: the highest states of the wake phase, and beside them the labels.
Rows UpDown::top_batch(Team& team, const Rows* labels) {
  States& states = layers_.back().wake.data.hidden;
  const int rows = states.rows(), units = states.units(), width = units + label_units();
  const Matrix& values = states.values(team);
  float* joined = at_least(top_values_, std::size_t(rows) * width);
  row_numbers_.resize(rows);
  std::iota(row_numbers_.begin(), row_numbers_.end(), 0);
  team.for_each_block(rows, States::kRowsPerTask, [&](Range block) {
    const Tile out = rows_of(Tile{joined, width, rows, width}, block);
    copy(values.tile(block), out);
    if (labels)
      copy(labels->slice(block).read(label_scratch_.mine()), columns_of(out, {units, width}));
  });
  return {joined, false, width, 1, 0, row_numbers_.data(), rows};
}

// Each pass through each lower layer has its own stream of random numbers. The top RBM has 0.
Draws UpDown::draws(int layer, int pass, std::uint32_t step) const {
  return {seed_, std::uint32_t(1 + 2 * layer + pass), step};
}

void UpDown::list_shared_state(CheckpointState& checkpoint) {
  top_.list_shared_state(checkpoint);
  for (Layer& layer : layers_) {
    layer.wake.list_state(checkpoint);
    layer.sleep.list_state(checkpoint);
  }
}

void UpDown::resume(Team& team) {
  top_.resume(team);
  for (Layer& layer : layers_) {
    layer.wake.resume(team);
    layer.sleep.resume(team);
  }
}

}  // namespace dbn
