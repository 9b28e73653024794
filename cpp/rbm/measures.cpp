#include "rbm/measures.h"

namespace dbn {
namespace {

// Calls pass(range) for blocks of rows that are small enough to bound the scratch space.
template <class Pass>
void for_each_pass(const Rbm& rbm, int rows, Pass pass) {
  constexpr int kMostRows = 512, kMostSites = 1 << 14;
  const int size = std::clamp(kMostSites / rbm.weights->sites(), 1, kMostRows);
  for (int i = 0; i < divide_up(rows, size); ++i) pass(block_of(rows, size, i));
}

// The calling thread's scratch space, which its team's tasks share.
thread_local States kept_states;
thread_local Matrix kept_preactivations;

// Calls use(block, states, x) in parallel for blocks of rows. `states` holds the rows themselves,
// and `x` the other layer's preactivation, which `use` may overwrite. In a convolution a block is
// one image, and its hidden units have a row for each site.
template <class Use>
void for_each_block(Team& team, const Rbm& rbm, Direction direction, const Rows& rows, Use use) {
  States& states = kept_states;
  Matrix& x = kept_preactivations;
  const int sites = rbm.weights->sites(), per_task = sites > 1 ? 1 : kBlockRows;
  const bool up = direction == Direction::kUp;
  const int given = up ? 1 : sites, driven = up ? sites : 1;  // rows of states for each row
  const auto collect = [&](const Preactivation& piece) { piece.copy_to(x.tile()); };
  for_each_pass(rbm, rows.count / given, [&](Range block) {
    x.reshape(block.size() * driven, up ? rbm.hidden_units() : rbm.visible_units());
    if (up) {
      rbm.visible_layer.assign(team, rows.slice(block), states);
      rbm.hidden_preactivation(team, states, collect);
    } else {
      states.assign(team, rows.slice({block.begin * given, block.end * given}));
      rbm.visible_preactivation(team, states, {}, collect);
    }
    team.for_each_block(block.size(), per_task, [&](Range part) {
      use(Range{block.begin + part.begin, block.begin + part.end},
          states.real_values().tile({part.begin * given, part.end * given}),
          x.tile({part.begin * driven, part.end * driven}));
    });
  });
}

}  // namespace

void hidden_means(Team& team, const Rbm& rbm, const Rows& visible, Tile out) {
  const int sites = rbm.weights->sites();
  for_each_pass(rbm, visible.count, [&](Range block) {
    rbm.visible_layer.assign(team, visible.slice(block), kept_states);
    rbm.hidden_preactivation(team, kept_states, [&](const Preactivation& x) {
      rbm.hidden_layer.respond(x, x.values, {}, nullptr);
      x.copy_to(rows_of(out, {block.begin * sites, block.end * sites}));
    });
  });
}

void visible_means(Team& team, const Rbm& rbm, const Rows& hidden, Tile out) {
  for_each_block(team, rbm, Direction::kDown, hidden, [&](Range rows, Tile, Tile x) {
    rbm.visible_layer.mean(x, 1);
    copy(x, rows_of(out, rows));
  });
}

void free_energy(Team& team, const Rbm& rbm, const Rows& visible, double* out) {
  const int sites = rbm.weights->sites();
  for_each_block(team, rbm, Direction::kUp, visible, [&](Range rows, Tile v, Tile x) {
    for (int i = 0; i < rows.size(); ++i) {
      out[rows.begin + i] = rbm.hidden_layer.sum_out(rbm.visible_layer.energy(row_of(v, i)),
                                                     rows_of(x, {i * sites, (i + 1) * sites}));
    }
  });
}

void hidden_free_energy(Team& team, const Rbm& rbm, const Rows& hidden, float length, double* out) {
  for_each_block(team, rbm, Direction::kDown, hidden, [&](Range rows, Tile h, Tile x) {
    double log_partitions[kBlockRows];
    rbm.visible_layer.mean(x, length, log_partitions);
    for (int i = 0; i < rows.size(); ++i) {
      out[rows.begin + i] = -rbm.hidden_layer.bias.dot(row_of(h, i), length) - log_partitions[i];
    }
  });
}

void reconstruction_errors(Team& team, const Rbm& rbm, const Rows& hidden, const Rows& visible,
                           double* cross_entropy, double* squared_error) {
  PerThread<Matrix> scratch;
  for_each_block(team, rbm, Direction::kDown, hidden, [&](Range rows, Tile, Tile x) {
    const Tile v = visible.slice(rows).read(scratch.mine());
    rbm.visible_layer.errors(x, v, cross_entropy + rows.begin, squared_error + rows.begin);
  });
}

}  // namespace dbn
