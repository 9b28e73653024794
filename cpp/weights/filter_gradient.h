// The gradient of a convolution's filters: a sum, over the images of a batch and over their sites,
// of each patch times its hidden values. Both are rounded to integers, and the values of several
// images share each word.
//
// Small filters alone would make too few tasks, so the images are also cut into parts, whose sums
// are added when they are wanted. The cut depends on sizes alone.
#pragma once

#include <functional>

#include "runtime/team.h"
#include "weights/geometry.h"

namespace dbn {

class FilterGradient {
 public:
  struct Term {
    const Matrix& images;
    // Writes the hidden values of some sites by a panel of filters.
    std::function<void(int image, Range sites, int panel, Tile out)> hidden;
    float weight;
  };

  explicit FilterGradient(const IntegerFormat& format) : format_(format) {}

  void compute(Team& team, const Geometry& geometry, int filters, const std::vector<Term>& terms);
  // Writes the gradient of some taps by a panel of filters, as contiguous rows.
  void read(Range taps, int panel, float* out) const;

 private:
  void add_images(const Geometry& geometry, const Term& term, Range images, Range taps, int panel,
                  Tile sum);

  struct Scratch {
    Buffer<float> hidden;
    Buffer<std::uint32_t> rounded_images, rounded_hidden;
  };

  const IntegerFormat& format_;
  int taps_ = 0, parts_ = 0;
  FloatPanels sums_;  // the parts' taps, one after another, by filters
  PerThread<Scratch> scratch_;
};

}  // namespace dbn
