#pragma once

#include "runtime/expansion.h"

namespace dbn {

// Chosen rows of the caller's array, of bytes or floats, read as stored * scale + offset.
// Shuffling and holding out rows move only their numbers. With an expansion, the array has codes.
struct Rows {
  const void* data;
  bool bytes;
  int columns;
  float scale;
  float offset;
  const std::int64_t* numbers;
  int count;
  const Expansion* expansion = nullptr;

  Rows slice(Range range) const {
    Rows part = *this;
    part.numbers += range.begin;
    part.count = range.size();
    return part;
  }

  // Reads the rows into `scratch`, and returns its tile.
  Tile read(Matrix& scratch) const {
    scratch.reshape(count, columns);
    read(scratch.tile());
    return scratch.tile();
  }

  // Reads the rows into `out`, and fills each one's last panel with zeros.
  void read(Tile out) const {
    const std::size_t row_bytes =
        (expansion ? expansion->codes() : columns) * (bytes ? 1 : sizeof(float));
    const auto address = [&](int row) {
      return static_cast<const std::uint8_t*>(data) + numbers[row] * row_bytes;
    };
    // Shuffled rows come from main memory: fetch a kilobyte or so ahead of the one being converted.
    const int ahead = int(1 + 768 / row_bytes);
    for (int row = 0, fetched = 1; row < count; ++row) {
      for (; fetched < std::min(count, row + 1 + ahead); ++fetched) {
        for (std::size_t at = 0; at < row_bytes; at += kCacheLine)
          __builtin_prefetch(address(fetched) + at);
      }
      float* values = out.data + row * out.stride;
      if (expansion) {
        expansion->expand(reinterpret_cast<const float*>(address(row)), values);
      } else if (bytes) {
        kernels().from_bytes(address(row), columns, scale, offset, values);
      } else {
        const float* stored = reinterpret_cast<const float*>(address(row));
        kernels().from_floats(stored, columns, scale, offset, values);
      }
      std::fill(values + columns, values + padded(columns), 0.0f);
    }
  }
};

}  // namespace dbn
