// What contrastive divergence carries between updates. Random numbers need only the step.
#include "rbm/contrastive_divergence.h"

namespace dbn {

Carried ContrastiveDivergence::shared_state() {
  Carried carried;
  rbm_.weights.carry(carried);
  for (Buffer<float>* values :
       {&rbm_.visible_layer.bias, &rbm_.visible_layer.log_variance, &rbm_.hidden_bias,
        &weight_velocity_.memory(), &visible_velocity_, &variance_velocity_, &hidden_velocity_}) {
    carried.add(*values);
  }
  carry_running_means(carried);  // any process's will do for one that has lost its own
  return carried;
}

Carried ContrastiveDivergence::own_state() {
  Carried carried;
  carry_running_means(carried);
  if (rule_.chains == 0) return carried;
  carried.add(&chains_started_, 1);
  model_.hidden.carry_bits(carried);
  carried.add(model_.visible.lengths);
  if (ladder_) ladder_->carry(carried);
  return carried;
}

void ContrastiveDivergence::carry_running_means(Carried& carried) {
  carried.add(activity_);
  if (centering_) centering_->carry(carried);
}

void ContrastiveDivergence::resume(Team& team) {
  rbm_.weights.repack(team);
  for (int panel = 0; variances_ && panel < panels_in(rbm_.visible_units()); ++panel) {
    rbm_.visible_layer.variances_changed(panel);
  }
  if (ladder_) ladder_->tempering.follow_parameters();
}

}  // namespace dbn
