#pragma once

#include "runtime/matrix.h"

namespace dbn {

// Lists hold 16-bit positions, one of which is that of a row of zeros.
constexpr int kLongestList = 65536 - kPanel;

// One thread's lists of set bits. Each thread makes those that it needs, which costs less than
// fetching them from another core's cache.
class ListMaker {
 public:
  // Makes room for `count` lists of the bits of some words. Position `zeros` is a row of zeros.
  void start(int count, Range words, int zeros) {
    words_ = words;
    zeros_ = std::uint16_t(zeros);
    stride_ = words.size() * kPanel + kListSlack;  // an odd number of cache lines
    counted_ = false;
    at_least(positions_, count * stride_);
    at_least(lengths_, count);
  }

  // Fills some of the lists. Word w of the first is bits[w * word_stride]; the next list's follows.
  void list(Range lists, const std::uint64_t* bits, std::ptrdiff_t word_stride) {
    const auto list_bits = kernels().list_bits;
    bits += words_.begin * word_stride;
    for (int word = 0; word < words_.size(); ++word) {  // Other cores may have made them.
      for (int i = 0; i < lists.size(); i += 8) __builtin_prefetch(bits + word * word_stride + i);
    }
    for (int i = lists.begin; i < lists.end; ++i, ++bits) {
      std::uint16_t* positions = &positions_[i * stride_];
      lengths_[i] = list_bits(bits, word_stride, words_.size(), words_.begin * kPanel, positions);
      std::fill_n(positions + lengths_[i], kListStep, zeros_);
    }
  }

  // Makes each position in these lists count count_of(list, position) times.
  template <class CountOf>
  void count(Range lists, CountOf count_of) {
    counted_ = true;
    at_least(times_, positions_.size());
    for (int i = lists.begin; i < lists.end; ++i) {
      for (std::ptrdiff_t at = i * stride_; at < i * stride_ + lengths_[i]; ++at) {
        times_[at] = std::uint16_t(count_of(i, positions_[at]));
      }
    }
  }

  Lists get(Range lists) const {
    const std::ptrdiff_t start = lists.begin * stride_;
    return {&positions_[start], counted_ ? &times_[start] : nullptr, &lengths_[lists.begin],
            stride_, lists.size()};
  }

 private:
  Range words_{0, 0};
  std::uint16_t zeros_ = 0;
  std::ptrdiff_t stride_ = 0;
  bool counted_ = false;
  Buffer<std::uint16_t> positions_, times_;
  Buffer<int> lengths_;
};

}  // namespace dbn
