// Fine-tuning a whole DBN as a generative model (Hinton, Osindero and Teh, 2006).
//
// Below the top RBM, each layer's weights are untied: generative ones lead down, and recognition
// ones guess the causes of what is below. Each set learns to predict the states that the other
// made.
//
//     wake:   data goes up;            each p(v | h) learns to give the v that h came from
//     top:    contrastive divergence on the states that arrive there
//     sleep:  its samples go down;     each q(h | v) learns to give the h that v came from
//
// The first two climb the variational bound. Both predictions are logistic regressions, whose
// gradient is input times (target less prediction): again a difference of two phases.
#pragma once

#include <deque>

#include "learning/contrastive_divergence.h"

namespace dbn {

class UpDown {
 public:
  // A recognition Rbm serves only for p(h | v), and a generative one only for p(v | h). The top
  // one's visible layer may end in labels.
  UpDown(const std::vector<Rbm*>& recognition, const std::vector<Rbm*>& generative, Rbm& top,
         const LearningRule& rule, float lower_share, const AllReduce& all_reduce);

  // `labels` has a row of probabilities for each row of the batch, or is null.
  void update(Team& team, const Rows& batch, const Rows* labels, std::uint32_t step, float rate);

  int visible_units() const { return layers_.front().up.visible_units(); }
  int label_units() const { return top_.rbm().visible_units() - layers_.back().up.hidden_units(); }

  void list_shared_state(CheckpointState& checkpoint);
  void list_own_state(CheckpointState& checkpoint) { top_.list_own_state(checkpoint); }
  void resume(Team& team);

 private:
  struct Layer {
    Layer(Rbm& up, Rbm& down, const AscentRule& rule, const AllReduce& all_reduce)
        : up(up), down(down), sleep(up, rule, all_reduce), wake(down, rule, all_reduce) {}
    Rbm &up, &down;
    Ascent sleep, wake;
  };

  Draws draws(int layer, int pass, std::uint32_t step) const;
  void wake(Team& team, const Rows& batch, std::uint32_t step);
  Rows top_batch(Team& team, const Rows* labels);
  void sleep(Team& team, std::uint32_t step);

  const std::uint32_t seed_;
  const float lower_share_;  // multiplies the rate of the layers below the top
  std::deque<Layer> layers_;
  ContrastiveDivergence top_;
  Buffer<float> top_values_;
  PerThread<Matrix> label_scratch_;
  std::vector<std::int64_t> row_numbers_;
};

}  // namespace dbn
