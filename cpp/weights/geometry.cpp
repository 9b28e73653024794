#include "weights/geometry.h"

#include "kernels/blas.h"

namespace dbn {

Geometry::Geometry(Extent image, int channels, Extent filter, Extent pool)
    : image_(image), filter_(filter), channels_(channels), pool_size_(pool.area()) {
  const auto offset = [&](int y, int x) { return (y * image.width + x) * channels; };
  const Extent blocks{(image.height - filter.height + 1) / pool.height,
                      (image.width - filter.width + 1) / pool.width};
  for (int block = 0; block < blocks.area(); ++block) {
    const int top = block / blocks.width * pool.height, left = block % blocks.width * pool.width;
    for (int i = 0; i < pool_size_; ++i) {
      site_offsets_.push_back(offset(top + i / pool.width, left + i % pool.width));
    }
  }
  for (int y = 0; y < filter.height; ++y) {
    for (int i = 0; i < filter.width * channels; ++i) {
      tap_offsets_.push_back(offset(y, 0) + i);
      if (i % 2 == 0) pair_offsets_.push_back(tap_offsets_.back());
    }
  }
}

void Geometry::add_patch(const float* patch, int site, float* image) const {
  kernels().add_to_rows(patch, {image + site_offsets_[site], image_.width * channels_,
                                filter_.height, filter_.width * channels_});
}

void Geometry::add_transposed(Tile hidden, Tile filters, float* image, Matrix& patches) const {
  for (int index = 0; index < pieces(); ++index) {
    const Range sites = piece(index);
    patches.reshape(sites.size(), taps());
    blas::multiply(rows_of(hidden, sites), blas::transposed(filters), patches.tile());
    for (int i = 0; i < sites.size(); ++i) add_patch(patches.row(i), sites.begin + i, image);
  }
}

}  // namespace dbn
