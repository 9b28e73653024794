#include "learning/contrastive_divergence.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dbn {

ContrastiveDivergence::ContrastiveDivergence(Rbm& rbm, const LearningRule& rule,
                                             AllReduce all_reduce)
    : rbm_(rbm),
      rule_(rule),
      from_samples_(rbm.visible_layer.has_gaussian() && rbm.visible_units() > 3 * kPanel &&
                    rule.ascent.sparsity_cost == 0 && rbm.hidden_layer.binary() &&
                    rbm.weights->sites() == 1),
      ascent_(rbm, rule.ascent, std::move(all_reduce), from_samples_) {
  const int persistent = rule.chains * rule.temperatures;
  ascent_.model.hidden.hold_bits(persistent * rbm.weights->sites(), rbm.hidden_units());
  if (rule.temperatures > 1) ladder_.emplace(rbm, rule.chains, rule.temperatures);
}

void ContrastiveDivergence::update(Team& team, const Rows& batch, std::uint32_t step, float rate) {
  const Draws draws{rule_.seed, rule_.layer, step};
  Phase &data = ascent_.data, &model = ascent_.model;
  Tempering* tempering = ladder_ ? &ladder_->tempering : nullptr;
  const bool needs_hidden_sample = rule_.chains > 0 || from_samples_;

  // The data phase: the batch on the visible units, and the hidden units' response.
  rbm_.visible_layer.observe(team, batch, draws.data(), data.visible);
  rbm_.hidden_given_visible(team, data.visible, draws.hidden(0), &data.hidden_means, &data.hidden);

  // The model phase: Gibbs chains run free of the data, and the hidden units respond to their end.
  const int sweeps = rule_.gibbs_steps;
  rbm_.gibbs(team, sweeps, draws, prepare_chains(step), model.hidden, model.visible, tempering);
  rbm_.hidden_given_visible(team, model.visible, draws.hidden(sweeps), &model.hidden_means,
                            needs_hidden_sample ? &model.hidden : nullptr, tempering);
  if (ladder_) ladder_->keep_coldest(team, model.visible);

  // The step: every parameter moves along its data average less its model average.
  ascent_.step(team, step, rate);
  if (ladder_) ladder_->swap(draws, model.hidden);
}

// Returns the hidden states that the chains start from. Those are the data's at every update or, if
// the chains persist, at the first update only.
States& ContrastiveDivergence::prepare_chains(std::uint32_t step) {
  Phase &data = ascent_.data, &model = ascent_.model;
  if (rbm_.visible_layer.has_counts()) match_lengths(step);
  if (rule_.chains == 0) return data.hidden;
  if (!std::exchange(chains_started_, 1)) {
    model.hidden.repeat_bits(data.hidden, model.hidden.rows());
  }
  return model.hidden;
}

// A document's length is given, not modelled, so both phases must have the same lengths: any
// lasting difference would push all the weights one way. Each persistent chain takes the length at
// one place in the sorted batch, and so sees little change from update to update.
void ContrastiveDivergence::match_lengths(std::uint32_t step) {
  std::vector<float> given = ascent_.data.visible.context.lengths;
  std::vector<float>& lengths = ascent_.model.visible.context.lengths;
  if (rule_.chains == 0) {
    lengths = given;
    return;
  }
  std::sort(given.begin(), given.end());
  // With more or fewer chains than rows, the golden ratio's multiples give each row its turn.
  const auto turn = std::size_t(std::fmod(step * 0.6180339887498949, 1.0) * given.size());
  lengths.resize(rule_.chains * rule_.temperatures);
  for (std::size_t row = 0; row < lengths.size(); ++row) {
    lengths[row] = given[(row % rule_.chains * given.size() + turn) / rule_.chains];
  }
}

void ContrastiveDivergence::list_own_state(CheckpointState& checkpoint) {
  if (rule_.chains == 0) return;
  checkpoint.add_span(&chains_started_, 1);
  ascent_.model.hidden.list_state(checkpoint);
  if (ladder_) ladder_->list_state(checkpoint);
}

void ContrastiveDivergence::resume(Team& team) {
  ascent_.resume(team);
  if (ladder_) ladder_->tempering.follow_parameters();
}

}  // namespace dbn
