#include "weights/split_product.h"

namespace dbn {

SplitProduct::SplitProduct(const Ownership& owners, Direction direction, int rows, int units,
                           Scales scales, const Receiver& receive)
    : owners_(owners),
      up_(direction == Direction::kUp),
      parts_(up_ ? owners.input_parts() : owners.output_parts()),
      rows_(rows),
      units_(units),
      scales_(scales),
      receive_(receive) {
  // Each direction has its own space, which therefore stays with the threads that use it.
  thread_local Buffer<std::int32_t> space[2];
  if (parts_ > 1) partial_sums_ = at_least(space[up_], std::size_t(parts_) * rows * padded(units));
}

void SplitProduct::run(Team& team, const std::function<void(const Share&)>& work) const {
  owners_.for_each_block(team, [&](const Ownership::Block& block) {
    work(up_ ? Share{block.inputs, block.outputs, block.input_part}
             : Share{block.outputs, block.inputs, block.output_part});
  });
  if (parts_ == 1) return;

  constexpr int kRowsPerTask = 64;
  const int blocks = divide_up(rows_, kRowsPerTask);
  const std::ptrdiff_t stride = std::ptrdiff_t{rows_} * padded(units_);
  team.parallel_for(panels_in(units_) * blocks, [&](int task) {
    const int panel = task / blocks;
    const Range rows = block_of(rows_, kRowsPerTask, task % blocks);
    finish(panel, rows, [&](const Sums& sums) {
      kernels().add_partial_sums(partial_sums(0, panel, rows.begin), stride, parts_, sums);
    });
  });
}

}  // namespace dbn
