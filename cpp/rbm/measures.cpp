#include "rbm/measures.h"

namespace dbn {
namespace {

enum class Direction { kUp, kDown };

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

// Calls use(row, states, x) in parallel for each row. `states` is the row itself, and `x` the other
// layer's preactivation, as sites by units, which `use` may overwrite.
template <class Use>
void for_each_row(Team& team, const Rbm& rbm, Direction direction, const Rows& rows, Use use) {
  States& states = kept_states;
  Matrix& x = kept_preactivations;
  const int sites = rbm.weights->sites(), per_task = sites > 1 ? 1 : States::kRowsPerTask;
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
      for (int row = part.begin; row < part.end; ++row) {
        use(block.begin + row, states.real_values().row(row * given),
            x.tile({row * driven, (row + 1) * driven}));
      }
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
  for_each_row(team, rbm, Direction::kDown, hidden, [&](int row, const float*, Tile x) {
    rbm.visible_layer.mean(x.data, 1);
    copy(x, rows_of(out, {row, row + 1}));
  });
}

void free_energy(Team& team, const Rbm& rbm, const Rows& visible, double* out) {
  for_each_row(team, rbm, Direction::kUp, visible, [&](int row, const float* v, Tile x) {
    out[row] = rbm.hidden_layer.sum_out(rbm.visible_layer.energy(v), x);
  });
}

void hidden_free_energy(Team& team, const Rbm& rbm, const Rows& hidden, float length, double* out) {
  for_each_row(team, rbm, Direction::kDown, hidden, [&](int row, const float* h, Tile x) {
    out[row] =
        -rbm.hidden_layer.bias.dot(h, length) - rbm.visible_layer.log_partition(x.data, length);
  });
}

void reconstruction_errors(Team& team, const Rbm& rbm, const Rows& hidden, const Rows& visible,
                           double* cross_entropy, double* squared_error) {
  PerThread<Matrix> scratch;
  for_each_row(team, rbm, Direction::kDown, hidden, [&](int row, const float*, Tile x) {
    const float* v = visible.slice({row, row + 1}).read(scratch.mine()).data;
    cross_entropy[row] = rbm.visible_layer.negative_log_likelihood_and_mean(x.data, v);
    for (int i = 0; i < x.columns; ++i) x.data[i] -= v[i];
    squared_error[row] = dot(x.data, x.data, x.columns);
  });
}

}  // namespace dbn
