#include "weights/filter_gradient.h"

#include "weights/rounding.h"

namespace dbn {
namespace {

constexpr int kTapsPerTask = 400;
constexpr int kEnoughTasks = 32;

}  // namespace

void FilterGradient::compute(Team& team, const Geometry& geometry, int filters,
                             const std::vector<Term>& terms) {
  taps_ = geometry.taps();
  const int blocks = divide_up(taps_, kTapsPerTask), pieces = blocks * panels_in(filters);
  parts_ =
      std::min(divide_up(kEnoughTasks, pieces), words_for(format_, terms.front().images.rows()));
  sums_.reshape(parts_ * taps_, filters);
  team.parallel_for(parts_ * pieces, [&](int task) {
    const int part = task / pieces, panel = task % pieces / blocks;
    const Range taps = part_of(taps_, blocks, task % blocks);
    const Tile sum = sums_.tile(panel, {part * taps_ + taps.begin, part * taps_ + taps.end});
    fill(sum, 0);
    for (const Term& term : terms) {
      const int images = term.images.rows();
      const Range words = part_of(words_for(format_, images), parts_, part);
      for (int word = words.begin; word < words.end; ++word) {
        add_images(geometry, term, block_of(images, format_.per_word, word), taps, panel,
                   columns_of(sum, {0, block_of(filters, kPanel, panel).size()}));
      }
    }
  });
}

// Adds the terms of the images that share a word to `sum`.
void FilterGradient::add_images(const Geometry& geometry, const Term& term, Range images,
                                Range taps, int panel, Tile sum) {
  Scratch& scratch = scratch_.mine();
  const int terms = format_.per_word * Geometry::kSitesPerPiece,
            stride = in_whole_lines(sum.columns);
  const Tile pixels = term.images.tile(images);
  const Rounding of_pixels(format_, kernels().largest_magnitude(pixels), terms);
  std::uint32_t* rounded_images = at_least(scratch.rounded_images, padded(pixels.columns));
  format_.round_columns(pixels, {of_pixels.scale}, Side::kLeft,
                        dither_from(Side::kLeft, images.begin, 0),
                        {rounded_images, 0, 1, pixels.columns});

  for (int index = 0; index < geometry.pieces(); ++index) {
    const Range sites = geometry.piece(index);
    // Each site has a row for each of the images.
    const Tile hidden{at_least(scratch.hidden, terms * stride), stride,
                      format_.per_word * sites.size(), sum.columns};
    for (int i = 0; i < format_.per_word; ++i) {
      const Tile of_image{row_of(hidden, i), format_.per_word * stride, sites.size(), sum.columns};
      i < images.size() ? term.hidden(images.begin + i, sites, panel, of_image) : fill(of_image, 0);
    }
    float largest[kPanel] = {}, steps[kPanel], scales[kPanel];
    kernels().include_column_magnitudes(hidden, largest);
    find_roundings(format_, largest, stride, terms, steps, scales);
    const WordTile rounded{at_least(scratch.rounded_hidden, terms * stride), stride, sites.size(),
                           sum.columns};
    format_.round_columns(hidden, {1, nullptr, scales}, Side::kRight,
                          dither_from(Side::kRight, sites.begin, images.begin), rounded);
    format_.multiply(geometry.transposed_patches(rounded_images, taps, sites), rounded,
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
