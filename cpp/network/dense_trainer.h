// The products of a dense layer. Each thread rounds its own block of the weights, a panel at a
// time, just before it multiplies by them.
#pragma once

#include "network/rounded_batch.h"
#include "network/rounding_trainer.h"
#include "weights/split_product.h"

namespace dbn {

class DenseTrainer final : public RoundingTrainer {
 public:
  using RoundingTrainer::RoundingTrainer;

  void forward(Team& team, const Matrix& input, Matrix& output, const Finish& finish) override;
  void backward(Team& team, const Matrix& gradient, Matrix* below, const Finish& finish) override;

 private:
  void weight_gradient(Range inputs, int panel, Sums sums) const override;
  void add_bias_gradient(int panel, float* sums) const override;
  void multiply(Team& team, Direction direction, const Receiver& receive) const;

  RoundedBatch input_{fine_, Side::kLeft}, gradient_{coarse_, Side::kRight};
  const Matrix* exact_gradient_ = nullptr;
};

}  // namespace dbn
