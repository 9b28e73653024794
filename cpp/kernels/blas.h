// All calls to OpenBLAS go through here. It is called single-threaded, from our own threads, on
// tiles that depend on shapes alone: its threaded products differ in their last bits between thread
// counts.
#pragma once

#include <string>

#include "kernels/kernels.h"

namespace dbn::blas {

struct Factor {
  Factor(Tile tile, bool transposed = false) : tile(tile), transposed(transposed) {}
  Tile tile;
  bool transposed;
};

inline Factor transposed(Tile tile) { return {tile, true}; }

// out = weight * a b + keep * out
void multiply(Factor a, Factor b, Tile out, float weight = 1, float keep = 0);

std::string version();
std::string kernel();

// Holds OpenBLAS to one thread while any instance lives, then restores the host program's setting.
class SingleThreaded {
 public:
  SingleThreaded();
  ~SingleThreaded();
  SingleThreaded(const SingleThreaded&) = delete;
};

}  // namespace dbn::blas
