// The gradient of a convolution's filters: a sum, over the images of a batch and over their sites,
// of each patch times its hidden values.
//
// Small filters alone would make too few tasks, so the images are also cut into parts, whose sums
// are added when they are wanted. The cut depends on sizes alone.
#pragma once

#include "runtime/team.h"
#include "weights/geometry.h"

namespace dbn {

class FilterGradient {
 public:
  struct Term {
    const Matrix& images;
    std::function<Tile(int panel, Range sites)> hidden;  // with the images' sites one after another
    float weight;
  };

  void compute(Team& team, const Geometry& geometry, int filters, const std::vector<Term>& terms) {
    taps_ = geometry.taps();
    const int sites = geometry.sites(), blocks = divide_up(taps_, kTapsPerTask);
    const int pieces = blocks * panels_in(filters);
    parts_ = std::min(divide_up(kEnoughTasks, pieces), terms.front().images.rows());
    sums_.reshape(parts_ * taps_, filters);
    team.parallel_for(parts_ * pieces, [&](int task) {
      const int part = task / pieces, panel = task % pieces / blocks;
      const Range taps = block_of(taps_, kTapsPerTask, task % blocks);
      const Tile sum = of_part(part, taps, block_of(filters, kPanel, panel));
      fill({sum.data, sum.stride, sum.rows, kPanel}, 0);
      for (const Term& term : terms) {
        const Range images = part_of(term.images.rows(), parts_, part);
        for (int i = images.begin; i < images.end; ++i) {
          geometry.add_correlation(term.images.row(i), taps,
                                   term.hidden(panel, {i * sites, (i + 1) * sites}), term.weight,
                                   sum);
        }
      }
    });
  }

  // Writes the gradient of some taps by some filters. Any further columns of `out` become zero.
  void read(Range taps, Range filters, Tile out) const {
    fill(out, 0);
    for (int part = 0; part < parts_; ++part) {
      const Tile sum = of_part(part, taps, filters);
      for (int i = 0; i < sum.rows; ++i) {
        kernels().add_to_rows(sum.data + i * sum.stride,
                              {out.data + i * out.stride, 0, 1, sum.columns});
      }
    }
  }

 private:
  static constexpr int kTapsPerTask = 48;
  static constexpr int kEnoughTasks = Team::kMostThreads;

  Tile of_part(int part, Range taps, Range filters) const {
    return sums_.tile({part * taps_ + taps.begin, part * taps_ + taps.end}, filters);
  }

  int taps_ = 0, parts_ = 0;
  Matrix sums_;
};

}  // namespace dbn
