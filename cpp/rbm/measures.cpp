#include "rbm/measures.h"

namespace dbn {
namespace {

constexpr int kRowsPerPass = 512;  // bounds the scratch space

enum class Direction { kUp, kDown };

// Calls use(row, input, drive) in parallel for each row: the row itself, and the other layer's
// weighted input without bias, which `use` may overwrite.
template <class Use>
void for_each_drive(Team& team, const Rbm& rbm, Direction direction, const Rows& rows, Use use) {
  thread_local States kept_states;
  thread_local Matrix kept_drives;
  States& states = kept_states;  // the leader's, whichever thread runs a task
  Matrix& drives = kept_drives;
  for (int pass = 0; pass < divide_up(rows.count, kRowsPerPass); ++pass) {
    const Range block = block_of(rows.count, kRowsPerPass, pass);
    if (direction == Direction::kUp) {
      rbm.visible_layer.assign(team, rows.slice(block), states);
      drives.reshape(block.size(), rbm.hidden_units());
      rbm.hidden_drive(team, states, collect_in(drives));
    } else {
      states.assign(team, rows.slice(block));
      drives.reshape(block.size(), rbm.visible_units());
      rbm.weights.down(team, states, collect_in(drives));
    }
    team.share(divide_up(block.size(), States::kRowsPerTask), [&](int task) {
      const Range part = block_of(block.size(), States::kRowsPerTask, task);
      for (int row = part.begin; row < part.end; ++row) {
        use(block.begin + row, states.real_values().row(row), drives.tile({row, row + 1}));
      }
    });
  }
}

}  // namespace

void hidden_means(Team& team, const Rbm& rbm, const Rows& visible, Tile out) {
  for_each_drive(team, rbm, Direction::kUp, visible, [&](int row, const float*, Tile drive) {
    const Tile means = rows_of(out, {row, row + 1});
    if (!rbm.linear_hidden) return kernels().sigmoid(drive, rbm.hidden_bias.data(), means);
    for (int j = 0; j < drive.columns; ++j) means.data[j] = drive.data[j] + rbm.hidden_bias[j];
  });
}

void visible_means(Team& team, const Rbm& rbm, const Rows& hidden, Tile out) {
  for_each_drive(team, rbm, Direction::kDown, hidden, [&](int row, const float*, Tile drive) {
    rbm.visible_layer.mean(drive.data, 1);
    copy(drive, rows_of(out, {row, row + 1}));
  });
}

void free_energy(Team& team, const Rbm& rbm, const Rows& visible, double* out) {
  for_each_drive(team, rbm, Direction::kUp, visible, [&](int row, const float* v, Tile drive) {
    for (int j = 0; j < drive.columns; ++j) drive.data[j] += rbm.hidden_bias[j];
    out[row] = rbm.visible_layer.energy(v) -
               (rbm.linear_hidden ? dot(drive.data, drive.data, drive.columns) / 2
                                  : kernels().softplus_sum(drive.data, drive.columns));
  });
}

void hidden_free_energy(Team& team, const Rbm& rbm, const Rows& hidden, float length, double* out) {
  for_each_drive(team, rbm, Direction::kDown, hidden, [&](int row, const float* h, Tile drive) {
    out[row] = -length * dot(h, rbm.hidden_bias.data(), rbm.hidden_units()) -
               rbm.visible_layer.log_partition(drive.data, length);
  });
}

void reconstruction_errors(Team& team, const Rbm& rbm, const Rows& hidden, const Rows& visible,
                           double* cross_entropy, double* squared_error) {
  for_each_drive(team, rbm, Direction::kDown, hidden, [&](int row, const float*, Tile drive) {
    thread_local Matrix scratch;
    scratch.reshape(1, drive.columns);
    visible.slice({row, row + 1}).read(scratch.tile());
    const float* v = scratch.row(0);
    cross_entropy[row] = rbm.visible_layer.surprise_and_mean(drive.data, v);
    for (int i = 0; i < drive.columns; ++i) drive.data[i] -= v[i];
    squared_error[row] = dot(drive.data, drive.data, drive.columns);
  });
}

}  // namespace dbn
