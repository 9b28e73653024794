// Where the filters of a convolution meet an image, and the products with them.
//
// An image is one row of values: height by width by channels. A filter is a column of weights, one
// for each "tap" of a patch, in the same order. A "site" is a place where the patch fits. Sites are
// numbered pooling block by pooling block, so each block's are a "pool" of consecutive ones; those
// left over at the far edges are not used. A signal is an image of height 1.
#pragma once

#include "runtime/matrix.h"

namespace dbn {

struct Extent {
  int height, width;
  int area() const { return height * width; }
};

class Geometry {
 public:
  static constexpr int kLargestPool = 64;
  static constexpr int kSitesPerPiece = 96;  // their units fit in the first-level cache

  Geometry(Extent image, int channels, Extent filter, Extent pool);

  int inputs() const { return image_.area() * channels_; }
  int channels() const { return channels_; }
  int taps() const { return int(tap_offsets_.size()); }
  int sites() const { return int(site_offsets_.size()); }
  int pool_size() const { return pool_size_; }
  int blocks() const { return sites() / pool_size_; }

  // The sites are worked through in pieces, of whole pools.
  int pieces() const { return divide_up(blocks(), kSitesPerPiece / pool_size_); }
  Range piece(int index) const {
    const Range part = part_of(blocks(), pieces(), index);
    return {part.begin * pool_size_, part.end * pool_size_};
  }

  // out[site][j] = (the site's patch) . (filter j)
  void apply(const float* image, Range sites, Tile filters, Tile out) const;
  // Adds a value for each tap to the site's patch.
  void add_patch(const float* patch, int site, float* image) const;
  // Adds hidden[site][j] times filter j to each site's patch: the transpose of `apply`.
  void add_transposed(Tile hidden, Tile filters, float* image, Matrix& scratch) const;
  // out[tap][j] += weight * (the sum over sites of the image at that tap times hidden[site][j])
  void add_correlation(const float* image, Range taps, Tile hidden, float weight, Tile out) const;

 private:
  Extent image_, filter_;
  int channels_, pool_size_;
  // A tap's place in the image is its site's offset plus its own.
  std::vector<int> site_offsets_, tap_offsets_;
};

}  // namespace dbn
