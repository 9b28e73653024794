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
  int tap_pairs() const { return int(pair_offsets_.size()); }
  // A filter has a "line" of taps for each row of pixels. They are neighbours in the image too.
  int lines() const { return filter_.height; }
  Range line(int index) const { return part_of(taps(), lines(), index); }
  int sites() const { return int(site_offsets_.size()); }
  int pool_size() const { return pool_size_; }
  int blocks() const { return sites() / pool_size_; }

  // The sites are worked through in pieces, of whole pools.
  int pieces() const { return divide_up(blocks(), kSitesPerPiece / pool_size_); }
  Range piece(int index) const {
    const Range part = part_of(blocks(), pieces(), index);
    return {part.begin * pool_size_, part.end * pool_size_};
  }

  // Returns the pooling units of some sites and a panel of filters, within an image's outputs.
  Tile pools_of(Range sites, float* outputs, int filters, int panel) const {
    const Tile all{outputs, filters, blocks(), filters};
    return columns_of(rows_of(all, {sites.begin / pool_size_, sites.end / pool_size_}),
                      block_of(filters, kPanel, panel));
  }

  // These return an image as a left factor: sites by taps, and taps by sites.
  Gathered<float> patches(const float* image, Range sites) const {
    return {image, &site_offsets_[sites.begin], sites.size(), tap_offsets_.data(), taps()};
  }
  Gathered<std::uint32_t> transposed_patches(const std::uint32_t* image, Range taps,
                                             Range sites) const {
    return {image, &tap_offsets_[taps.begin], taps.size(), &site_offsets_[sites.begin],
            sites.size()};
  }
  // Here each word holds a value and the next, so every other tap of a line is enough. A line of
  // odd length ends in one value too many.
  Gathered<std::uint32_t> paired_patches(const std::uint32_t* image, Range sites) const {
    return {image, &site_offsets_[sites.begin], sites.size(), pair_offsets_.data(), tap_pairs()};
  }

  // Returns where a product adds its sums, as sites by some taps of one line, to an image.
  Sums adding_to(float* image, Range sites, Range taps, Scales scales) const {
    const Tile first_patch{image + tap_offsets_[taps.begin], 0, sites.size(), taps.size()};
    return {first_patch, scales, true, nullptr, &site_offsets_[sites.begin]};
  }

  // Adds a value for each tap to the site's patch.
  void add_patch(const float* patch, int site, float* image) const;
  // Adds hidden[site][j] times filter j to each site's patch.
  void add_transposed(Tile hidden, Tile filters, float* image, Matrix& scratch) const;

 private:
  Extent image_, filter_;
  int channels_, pool_size_;
  // A tap's place in the image is its site's offset plus its own.
  std::vector<std::ptrdiff_t> site_offsets_, tap_offsets_, pair_offsets_;
};

}  // namespace dbn
