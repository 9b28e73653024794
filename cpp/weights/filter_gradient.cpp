#include "weights/filter_gradient.h"

#include "weights/rounding_scales.h"

namespace dbn {
namespace {

constexpr int kTapsPerTask = 400;
constexpr int kEnoughTasks = 32;

}  // namespace

void FilterGradient::compute(Team& team, const Geometry& geometry, int filters,
                             const std::vector<Term>& terms) {
  taps_ = geometry.taps();
  const int blocks = divide_up(taps_, kTapsPerTask), pieces = blocks * panels_in(filters);
  parts_ = std::min(divide_up(kEnoughTasks, pieces), divide_up(terms.front().images.rows(), 2));
  sums_.reshape(parts_ * taps_, filters);
  team.parallel_for(parts_ * pieces, [&](int task) {
    const int part = task / pieces, panel = task % pieces / blocks;
    const Range taps = part_of(taps_, blocks, task % blocks);
    const Tile sum = sums_.tile(panel, {part * taps_ + taps.begin, part * taps_ + taps.end});
    fill(sum, 0);
    for (const Term& term : terms) {
      const int images = term.images.rows();
      const Range pairs = part_of(divide_up(images, 2), parts_, part);
      for (int pair = pairs.begin; pair < pairs.end; ++pair) {
        add_images(geometry, term, block_of(images, 2, pair), taps, panel,
                   columns_of(sum, {0, block_of(filters, kPanel, panel).size()}));
      }
    }
  });
}

// Adds the terms of two images, or of a last one, to `sum`.
void FilterGradient::add_images(const Geometry& geometry, const Term& term, Range images,
                                Range taps, int panel, Tile sum) {
  const Tile pixels = term.images.tile(images);
  const Rounding of_pixels =
      Rounding::for_any(2 * Geometry::kSitesPerPiece, kernels().largest_magnitude(pixels));
  std::uint32_t* paired = at_least(paired_images_.mine(), padded(pixels.columns));
  round_row_pairs(pixels, {of_pixels.scale}, {paired, 0, 1, pixels.columns});

  for (int index = 0; index < geometry.pieces(); ++index) {
    const Range sites = geometry.piece(index);
    alignas(64) float scratch[2][Geometry::kSitesPerPiece * kPanel];
    float squares[kPanel] = {};
    Tile hidden[2] = {};
    for (int i = 0; i < images.size(); ++i) {
      hidden[i] = term.hidden(images.begin + i, sites, panel,
                              {scratch[i], kPanel, sites.size(), sum.columns});
      hidden[i].columns = sum.columns;
      kernels().add_column_squares(hidden[i], squares);
    }
    float scales[kPanel], steps[kPanel];
    for (int j = 0; j < kPanel; ++j) {
      const Rounding of_filter(squares[j]);
      scales[j] = of_filter.scale;
      steps[j] = of_filter.step;
    }
    alignas(64) std::uint32_t words[Geometry::kSitesPerPiece * kPanel];
    const RowPairs rounded{words, kPanel, sites.size(), sum.columns};
    kernels().round_pairs(hidden[0], hidden[1], {1, nullptr, scales}, rounded);
    kernels().multiply_rounded(geometry.transposed_patches(paired, taps, sites), rounded,
                               {sum, {term.weight * of_pixels.step, nullptr, steps}, true});
  }
}

void FilterGradient::read(Range taps, int panel, float* out) const {
  const Tile total{out, 0, 1, taps.size() * kPanel};
  fill(total, 0);
  for (int part = 0; part < parts_; ++part) {
    kernels().add_to_rows(sums_.at(panel, part * taps_ + taps.begin), total);
  }
}

}  // namespace dbn
