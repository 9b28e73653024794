#include "network/convolution_trainer.h"

#include "weights/float_product.h"

namespace dbn {

ConvolutionTrainer::ConvolutionTrainer(Team& team, Layer& layer)
    : RoundingTrainer(team, layer),
      geometry_(*layer.geometry),
      filters_(geometry_.tap_pairs(), layer.width) {
  for (int line = 0; line < geometry_.lines(); ++line) {
    const Range taps = geometry_.line(line);
    for (int first = taps.begin; first < taps.end; first += kPanel) {
      stretches_.push_back({first, std::min(taps.end, first + kPanel)});
    }
  }
  const int padded_words = words_for(coarse_, padded(layer.width));
  transposed_filters_.reshape(padded_words, int(stretches_.size()) * kPanel);
  filter_words_.resize(words_for(coarse_, layer.width));
  space_evenly(filter_words_.data(), int(filter_words_.size()), 1);
  space_evenly(rounded_rows_, Geometry::kSitesPerPiece, padded_words);
}

void ConvolutionTrainer::forward(Team& team, const Matrix& input, Matrix& output,
                                 const Finish& finish) {
  input_ = &input;
  at_least(shares_, std::size_t(input.rows()) * geometry_.sites() * shares_stride());
  const int lines = geometry_.lines(), panels = panels_in(layer_.width);
  team.parallel_for(panels * lines, [&](int task) {
    const int panel = task / lines, line = task % lines;
    round_weights(geometry_.line(line), panel,
                  filters_.tile(panel, part_of(geometry_.tap_pairs(), lines, line)));
  });

  team.parallel_for(input.rows(), [&](int image) {
    const Tile pixels = input.tile({image, image + 1});
    const Rounding rounding(fine_, kernels().largest_magnitude(pixels), layer_.fan_in);
    std::uint32_t* rounded = at_least(scratch_.mine().rounded, padded(pixels.columns));
    const Tile each_and_next{pixels.data, 1, 2, pixels.columns};
    fine_.round_columns(each_and_next, {rounding.scale}, Side::kLeft, kNoDither,
                        {rounded, 0, 1, pixels.columns});
    for (int panel = 0; panel < panels; ++panel) {
      const Scales steps{rounding.step, nullptr, weight_columns_.steps(panel * kPanel)};
      for (int index = 0; index < geometry_.pieces(); ++index) {
        const Range sites = geometry_.piece(index);
        const Tile x = shares(image, sites, panel);
        fine_.multiply(geometry_.paired_patches(rounded, sites),
                       filters_.tile(panel, {0, geometry_.tap_pairs()}), {x, steps});
        layer_.pool(x, sites, panel, output.row(image));
      }
    }
    finish({image, image + 1}, {0, output.columns()});
  });
}

void ConvolutionTrainer::backward(Team& team, const Matrix& gradient, Matrix* below,
                                  const Finish& finish) {
  gradient_ = &gradient;
  if (!below) return;
  team.parallel_for(int(stretches_.size()), [&](int stretch) {
    for (int panel = 0; panel < panels_in(layer_.width); ++panel) {
      const Range words{words_for(coarse_, panel * kPanel),
                        words_for(coarse_, (panel + 1) * kPanel)};
      round_transposed_weights(stretches_[stretch], panel,
                               transposed_filters_.tile(stretch, words));
    }
  });

  team.parallel_for(gradient.rows(), [&](int image) {
    Scratch& scratch = scratch_.mine();
    fill(below->tile({image, image + 1}), 0);
    for (int index = 0; index < geometry_.pieces(); ++index) {
      const Range sites = geometry_.piece(index);
      scratch.at_sites.reshape(sites.size(), layer_.width);
      for (int panel = 0; panel < panels_in(layer_.width); ++panel) {
        site_gradient(image, sites, panel, scratch.at_sites.panel(panel, {0, sites.size()}));
      }
      add_transposed(scratch.at_sites.tile(), sites, below->row(image), scratch);
    }
    finish({image, image + 1}, {0, below->columns()});
  });
}

// Adds at_sites[site][j] times filter j to each site's patch of an image.
void ConvolutionTrainer::add_transposed(Tile at_sites, Range sites, float* image,
                                        Scratch& scratch) const {
  float largest[Geometry::kSitesPerPiece] = {}, steps[Geometry::kSitesPerPiece],
        scales[Geometry::kSitesPerPiece];
  kernels().include_row_magnitudes(at_sites, largest);
  find_roundings(coarse_, largest, sites.size(), layer_.width, steps, scales);
  const int stride = words_for(coarse_, padded(layer_.width)), words = int(filter_words_.size());
  std::uint32_t* rounded = at_least(scratch.rounded, std::size_t(sites.size()) * stride);
  coarse_.round_rows(at_sites, {1, scales}, dither_from(Side::kLeft, sites.begin, 0),
                     {rounded, stride, sites.size(), words});
  for (std::size_t stretch = 0; stretch < stretches_.size(); ++stretch) {
    const Range taps = stretches_[stretch];
    coarse_.multiply(
        {rounded, rounded_rows_, sites.size(), filter_words_.data(), words},
        transposed_filters_.tile(int(stretch), {0, words}),
        geometry_.adding_to(image, sites, taps, {1, steps, weight_rows_.steps(taps.begin)}));
  }
}

Tile ConvolutionTrainer::shares(int image, Range sites, int panel) const {
  const std::ptrdiff_t first = std::ptrdiff_t{image} * geometry_.sites() + sites.begin;
  const Tile all{const_cast<float*>(&shares_[first * shares_stride()]), shares_stride(),
                 sites.size(), layer_.width};
  return columns_of(all, layer_.columns_in(panel));
}

// Shares out each pool's gradient among its sites.
void ConvolutionTrainer::site_gradient(int image, Range sites, int panel, Tile out) const {
  const Tile of_sites = shares(image, sites, panel);
  float* of_image = gradient_->tile({image, image + 1}).data;
  kernels().scale_groups(of_sites, geometry_.pool_size(),
                         geometry_.pools_of(sites, of_image, layer_.width, panel), out);
}

void ConvolutionTrainer::start_gradient(Team& team) {
  const auto hidden = [&](int image, Range sites, int panel, Tile out) {
    site_gradient(image, sites, panel, out);
  };
  filter_gradient_.compute(team, geometry_, layer_.width, {{*input_, hidden, 1}});
  bias_terms_.reshape(gradient_->rows(), layer_.width);
  team.parallel_for(gradient_->rows(), [&](int image) {
    fill(bias_terms_.tile({image, image + 1}), 0);
    const Tile pools{gradient_->tile({image, image + 1}).data, layer_.width, geometry_.blocks(),
                     layer_.width};
    kernels().add_column_sums(pools, 1, bias_terms_.row(image));
  });
}

void ConvolutionTrainer::weight_gradient(Range taps, int panel, Sums sums) const {
  filter_gradient_.read(taps, panel, sums.out.data);
}

void ConvolutionTrainer::add_bias_gradient(int panel, float* sums) const {
  kernels().add_column_sums(columns_of(bias_terms_.tile(), layer_.columns_in(panel)), 1, sums);
}

}  // namespace dbn
