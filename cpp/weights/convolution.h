// A convolutional RBM's connection (Lee, Grosse, Ranganath and Ng, 2009). It is a dense one in
// which most weights are zero and the rest are copies of a few filters. Likewise, the hidden units
// of one filter share a bias, and the visible units of one channel a bias and any variance. A
// shared parameter moves by the mean of its copies' gradients.
#pragma once

#include "weights/connection.h"
#include "weights/filter_gradient.h"

namespace dbn {

class Convolution final : public Connection {
 public:
  Convolution(Team& team, Geometry geometry, Tile filters);

  int visible_units() const override { return geometry_.inputs(); }
  int sites() const override { return geometry_.sites(); }
  int pool_size() const override { return geometry_.pool_size(); }

  void up(Team& team, States& visible, const Receiver& receive) const override;
  void down(Team& team, States& hidden, const Receiver& receive) const override;
  void ascend(Team& team, const Step& step) override;
  void tie(float* values) const override;
  const FloatPanels& hidden_means_by_row(Team& team, Phase& phase) const override;
  void repack(Team& team) override;

 private:
  Range filters_of(int panel) const { return block_of(hidden_units_, kPanel, panel); }
  void add_down(const States& hidden, int row, int panel, float* image, Matrix& scratch) const;
  Ownership owners(const Team& team) const { return {team, fan_in_, hidden_units_}; }
  void transpose(Range taps, int panel);

  const Geometry geometry_;
  Matrix by_filter_;  // the weights' transpose
  // The gradient is a small difference between two phases, so it needs the fine format.
  FilterGradient gradient_{kernels().fine};
};

}  // namespace dbn
