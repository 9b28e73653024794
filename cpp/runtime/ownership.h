// Which thread owns which weights.
//
// Moving a cache line between two cores of a server takes longer than a hundred products with it.
// So a weight matrix is cut into a grid of blocks, one for each thread, and a thread does all the
// work on its own block: its part of every product, its gradient and its step. The weights stay in
// their owner's cache. What crosses between cores is the batch's states, and sums that several
// owners have contributed to (weights/split_product.h).
#pragma once

#include "runtime/team.h"

namespace dbn {

class Ownership {
 public:
  struct Block {
    Range inputs, outputs;  // in panels
    int input_part, output_part;
  };

  // Chooses the grid in which an owner has least to do. Exchanging the sums of one panel costs
  // about as much as the work on one square of 64 by 64 weights.
  Ownership(const Team& team, int inputs, int outputs, bool may_split_inputs = true)
      : inputs_(inputs), input_panels_(panels_in(inputs)), output_panels_(panels_in(outputs)) {
    const int most_input_parts = may_split_inputs ? std::min(team.size(), input_panels_) : 1;
    std::int64_t least = INT64_MAX;
    for (int parts = 1; parts <= most_input_parts; ++parts) {
      const int across = std::min(team.size() / parts, output_panels_);
      const std::int64_t height = divide_up(input_panels_, parts);
      const std::int64_t width = divide_up(output_panels_, across);
      const std::int64_t cost = height * width + (across > 1) * height + (parts > 1) * 2 * width;
      if (cost >= least) continue;
      least = cost;
      input_parts_ = parts;
      output_parts_ = across;
    }
  }

  int input_parts() const { return input_parts_; }
  int output_parts() const { return output_parts_; }

  // Calls task(block) for each block, on its owner's thread.
  template <class Task>
  void for_each_block(Team& team, const Task& task) const {
    team.for_each_thread(input_parts_ * output_parts_, [&](int thread) {
      const int i = thread % input_parts_, j = thread / input_parts_;
      task(Block{part_of(input_panels_, input_parts_, i), part_of(output_panels_, output_parts_, j),
                 i, j});
    });
  }

  // Calls task(inputs, panel of outputs) for each square of 64 by 64, on its owner's thread.
  template <class Task>
  void for_each_square(Team& team, const Task& task) const {
    for_each_block(team, [&](const Block& block) {
      for (int panel = block.outputs.begin; panel < block.outputs.end; ++panel) {
        for (int i = block.inputs.begin; i < block.inputs.end; ++i) {
          task(block_of(inputs_, kPanel, i), panel);
        }
      }
    });
  }

 private:
  int inputs_, input_panels_, output_panels_;
  int input_parts_ = 1, output_parts_ = 1;
};

}  // namespace dbn
