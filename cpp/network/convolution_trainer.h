// The products of a convolution. Its weights are few and its states many, so threads share out the
// images, and all read one rounded copy of the filters.
#pragma once

#include "network/rounding_trainer.h"
#include "weights/filter_gradient.h"

namespace dbn {

class ConvolutionTrainer final : public RoundingTrainer {
 public:
  ConvolutionTrainer(Team& team, Layer& layer);

  void forward(Team& team, const Matrix& input, Matrix& output, const Finish& finish) override;
  // `gradient` is that of the pooling units' inputs.
  void backward(Team& team, const Matrix& gradient, Matrix* below, const Finish& finish) override;

 private:
  struct Scratch {
    Buffer<std::uint32_t> rounded;
    Matrix at_sites;
  };

  void start_gradient(Team& team) override;
  void weight_gradient(Range taps, int panel, Sums sums) const override;
  void add_bias_gradient(int panel, float* sums) const override;
  // The shares are the largest array of all, so their rows are padded only to whole cache lines.
  int shares_stride() const { return in_whole_lines(layer_.width); }
  Tile shares(int image, Range sites, int panel) const;
  void site_gradient(int image, Range sites, int panel, Tile out) const;
  void add_transposed(Tile at_sites, Range sites, float* image, Scratch& scratch) const;

  const Geometry& geometry_;
  const Matrix *input_ = nullptr, *gradient_ = nullptr;
  WordPanels filters_;
  // The transpose has a panel for each "stretch": at most 64 taps within one line of the filters.
  std::vector<Range> stretches_;
  WordPanels transposed_filters_;
  // These are the offsets within a rounded matrix of sites by filters.
  std::ptrdiff_t rounded_rows_[Geometry::kSitesPerPiece];
  std::vector<std::ptrdiff_t> filter_words_;
  Buffer<float> shares_;  // each site's share of its pool, as images by sites by filters
  Matrix bias_terms_;     // each image's part of the biases' gradient
  FilterGradient filter_gradient_{coarse_};
  PerThread<Scratch> scratch_;
};

}  // namespace dbn
