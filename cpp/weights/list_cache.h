#pragma once

#include "runtime/matrix.h"
#include "runtime/team.h"

namespace dbn {

// Lists hold 16-bit positions.
constexpr int kLongestList = 65536;

// One thread's lists of set bits, by block, for the running loop. Every panel of a product
// needs the same lists, and making them again from the bits costs less than fetching them from
// another core's cache.
class ListCache {
 public:
  // Returns the lists of a block of `count` rows of `words` words each.
  // When they must be made, locate() gives the first row's first word and the stride between words.
  template <class Locate>
  Lists get(const Team& team, int block, int count, int words, Locate locate) {
    const std::ptrdiff_t stride = words * kPanel + 4 * kListSlack;  // an odd number of cache lines
    // The blocks of a huge batch share slots, and are listed again, to bound each thread's memory.
    const std::size_t slot =
        block % std::max<std::ptrdiff_t>(1, kMostPositions / (kPanel * stride));
    if (blocks_.size() <= slot) blocks_.resize(slot + 1);
    Block& lists = blocks_[slot];
    if (lists.loop_id != team.loop_id() || lists.block != block) {
      at_least(lists.positions, count * stride);
      at_least(lists.lengths, count);
      const auto [bits, word_stride] = locate();
      for (int row = 0; row < count; ++row) {
        lists.lengths[row] =
            kernels().list_bits(bits + row, word_stride, words, &lists.positions[row * stride]);
      }
      lists.loop_id = team.loop_id();
      lists.block = block;
    }
    return {lists.positions.data(), lists.lengths.data(), stride, count};
  }

 private:
  static constexpr std::ptrdiff_t kMostPositions = 1 << 22;

  struct Block {
    std::uint64_t loop_id = 0;
    int block = 0;
    Buffer<std::uint16_t> positions;
    Buffer<int> lengths;
  };
  std::vector<Block> blocks_;
};

}  // namespace dbn
