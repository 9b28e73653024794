// Storage for matrices. Rows are padded with zeros to whole panels, so that kernels need no edge
// cases.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "kernels/kernels.h"

namespace dbn {

constexpr int divide_up(int count, int size) { return (count + size - 1) / size; }
constexpr int panels_in(int units) { return divide_up(units, kPanel); }
constexpr int padded(int units) { return panels_in(units) * kPanel; }

// Rounds a number of floats up to whole cache lines, which are also whole vectors.
constexpr int in_whole_lines(int floats) { return divide_up(floats, 16) * 16; }

struct Range {
  int begin;
  int end;
  int size() const { return end - begin; }
};

// Returns block `index` of 0..count, cut into blocks of `size`.
inline Range block_of(int count, int size, int index) {
  return {index * size, std::min(count, (index + 1) * size)};
}

// Returns part `index` of 0..count, cut into `parts` nearly equal parts.
inline Range part_of(int count, int parts, int index) {
  return {int(std::int64_t{count} * index / parts), int(std::int64_t{count} * (index + 1) / parts)};
}

template <class T>
T* row_of(TileOf<T> tile, int row) {
  return tile.data + row * tile.stride;
}

template <class T>
TileOf<T> rows_of(TileOf<T> tile, Range rows) {
  return {row_of(tile, rows.begin), tile.stride, rows.size(), tile.columns};
}

template <class T>
TileOf<T> columns_of(TileOf<T> tile, Range columns) {
  return {tile.data + columns.begin, tile.stride, tile.rows, columns.size()};
}

// The scales of some rows and columns of a matrix.
inline Scales scales_of(Scales scales, Range rows, Range columns) {
  return {scales.all, scales.rows ? scales.rows + rows.begin : nullptr,
          scales.columns ? scales.columns + columns.begin : nullptr};
}

// The random numbers of some rows of a matrix.
inline Noise from_row(Noise noise, Range rows) {
  noise.first_row += rows.begin;
  return noise;
}

// The sum is in float64.
inline double dot(const float* a, const float* b, int count) { return kernels().dot(a, b, count); }

inline void fill(Tile tile, float value) {
  for (int row = 0; row < tile.rows; ++row) {
    std::fill_n(row_of(tile, row), tile.columns, value);
  }
}

// Copies as much as both tiles hold.
inline void copy(Tile from, Tile to) {
  for (int row = 0; row < std::min(from.rows, to.rows); ++row) {
    std::copy_n(row_of(from, row), std::min(from.columns, to.columns), row_of(to, row));
  }
}

// A core fetches ahead as far as the end of a page, so the blocks of two threads should not share
// one.
constexpr std::size_t kPage = 4096;

// Aligns to cache lines, larger blocks to pages, and the largest to huge pages, which spare the
// TLB.
void* allocate_aligned(std::size_t bytes);

template <class T>
struct AlignedAllocator {
  using value_type = T;
  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
  void deallocate(T* data, std::size_t) { std::free(data); }
  bool operator==(const AlignedAllocator&) const { return true; }
  bool operator!=(const AlignedAllocator&) const { return false; }
};

template <class T>
using Buffer = std::vector<T, AlignedAllocator<T>>;

// Makes room for `count` values in a buffer that is reused as scratch space.
template <class T>
T* at_least(Buffer<T>& buffer, std::size_t count) {
  if (buffer.size() < count) buffer.resize(count);
  return buffer.data();
}

// A row-major matrix of floats.
class Matrix {
 public:
  Matrix() = default;
  Matrix(int rows, int columns) { reshape(rows, columns); }

  // Keeps the memory where it can. The contents are unspecified if the columns change.
  void reshape(int rows, int columns) {
    rows_ = rows;
    columns_ = columns;
    // An odd number of cache lines a row spreads each column over all the cache's sets.
    stride_ = padded(columns) + 16;
    at_least(values_, rows * stride_);
  }

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  Buffer<float>& memory() { return values_; }
  float* row(int index) { return values_.data() + index * stride_; }
  const float* row(int index) const { return values_.data() + index * stride_; }

  Tile tile(Range rows, Range columns) const {
    return {const_cast<float*>(row(rows.begin)) + columns.begin, stride_, rows.size(),
            columns.size()};
  }
  Tile tile(Range rows) const { return tile(rows, {0, columns_}); }
  Tile tile() const { return tile({0, rows_}); }
  Tile panel(int index, Range rows) const {
    return tile(rows, {index * kPanel, (index + 1) * kPanel});
  }

 private:
  int rows_ = 0, columns_ = 0;
  std::ptrdiff_t stride_ = 0;
  Buffer<float> values_;
};

// A matrix stored panel after panel, each row of a panel being `Width` values of type T. A thread
// that works on one panel then streams through memory that no other thread touches.
template <class T, int Width>
class Panels {
 public:
  Panels() = default;
  Panels(int rows, int columns) { reshape(rows, columns); }

  void reshape(int rows, int columns) {
    stride_ = std::ptrdiff_t{divide_up(rows, 8)} * 8 * Width;
    at_least(values_, panels_in(columns) * stride_);
  }

  std::ptrdiff_t panel_stride() const { return stride_; }
  Buffer<T>& memory() { return values_; }
  T* at(int panel, int row) { return values_.data() + panel * stride_ + row * Width; }
  const T* at(int panel, int row) const { return values_.data() + panel * stride_ + row * Width; }
  TileOf<T> tile(int panel, Range rows) const {
    return {const_cast<T*>(at(panel, rows.begin)), Width, rows.size(), Width};
  }
  // These exchange rows, from `first_row` on, with a row-major matrix of all the columns.
  void copy_from(Tile matrix, int first_row = 0) {
    for (int panel = 0; panel < panels_in(matrix.columns); ++panel) {
      copy(columns_of(matrix, block_of(matrix.columns, kPanel, panel)),
           tile(panel, {first_row, first_row + matrix.rows}));
    }
  }
  void copy_to(Tile matrix, int first_row = 0) const {
    for (int panel = 0; panel < panels_in(matrix.columns); ++panel) {
      copy(tile(panel, {first_row, first_row + matrix.rows}),
           columns_of(matrix, block_of(matrix.columns, kPanel, panel)));
    }
  }

 private:
  std::ptrdiff_t stride_ = 0;
  Buffer<T> values_;
};

using FloatPanels = Panels<float, kPanel>;
using PackedPanels = Panels<std::uint32_t, kPackedWords>;
using WordPanels = Panels<std::uint32_t, kPanel>;
using BitPanels = Panels<std::uint64_t, 1>;

}  // namespace dbn
