// A product of a batch with weights that several threads own (runtime/ownership.h).
//
// Where each result needs weights of more than one owner, each of them sums its own terms, and a
// second loop adds up those partial sums. They are integers, so the total is the same however the
// terms were divided: that is why the number of threads changes no bit.
#pragma once

#include <functional>

#include "runtime/ownership.h"
#include "units/states.h"

namespace dbn {

using Receiver = std::function<void(const Preactivation&)>;

// Upwards a product sums over the weights' inputs, and downwards over their outputs.
enum class Direction { kUp, kDown };

class SplitProduct {
 public:
  // What one owner does, in panels.
  struct Share {
    Range terms, results;
    int part;
  };

  // The result is `rows` by `units`. Its integer sums are multiplied by `scales`, and then handed
  // to `receive` piece by piece.
  SplitProduct(const Ownership& owners, Direction direction, int rows, int units, Scales scales,
               const Receiver& receive);

  // Calls work(share) on each owner's thread. That must call `sum` for each of its result panels,
  // and every row.
  void run(Team& team, const std::function<void(const Share&)>& work) const;

  // Calls kernel(sums) to make an owner's sums for one piece, of at most Preactivation::kMostRows.
  template <class Kernel>
  void sum(const Share& share, int panel, Range rows, Kernel kernel) const {
    if (parts_ == 1) return finish(panel, rows, kernel);
    Sums sums{{nullptr, 0, rows.size(), kPanel}};
    sums.exact = partial_sums(share.part, panel, rows.begin);
    sums.out.columns = block_of(units_, kPanel, panel).size();
    kernel(sums);
  }

 private:
  template <class Kernel>
  void finish(int panel, Range rows, Kernel kernel) const {
    alignas(64) float values[Preactivation::kMostRows * kPanel];
    const Range units = block_of(units_, kPanel, panel);
    const Tile whole{values, kPanel, rows.size(), kPanel};
    if (units.size() < kPanel) fill(whole, 0);
    kernel(Sums{columns_of(whole, {0, units.size()}), scales_of(scales_, rows, units)});
    receive_({panel, rows, whole});
  }
  std::int32_t* partial_sums(int part, int panel, int row) const {
    return partial_sums_ +
           ((std::ptrdiff_t{part} * panels_in(units_) + panel) * rows_ + row) * kPanel;
  }

  const Ownership owners_;
  const bool up_;
  const int parts_, rows_, units_;
  const Scales scales_;
  const Receiver& receive_;
  std::int32_t* partial_sums_ = nullptr;  // parts by panels by rows by 64
};

}  // namespace dbn
