#include "rbm/measures.h"

namespace dbn {
namespace {

constexpr int kRowsPerPass = 512;  // bounds the scratch space

using Product = void (Connection::*)(Team&, States&, const Connection::Receiver&) const;

// Calls use(row, input, drive) in parallel for each row: the row itself, and the other layer's
// weighted input without bias, which `use` may overwrite.
template <class Use>
void for_each_drive(Team& team, const Rbm& rbm, Product product, const Rows& rows, Use use) {
  const int outputs = product == &Connection::up ? rbm.hidden_units() : rbm.visible_units();
  States states;
  Matrix drives;
  for (int pass = 0; pass < divide_up(rows.count, kRowsPerPass); ++pass) {
    const Range block = block_of(rows.count, kRowsPerPass, pass);
    states.assign(team, rows.slice(block));
    drives.reshape(block.size(), outputs);
    (rbm.weights.*product)(team, states, [&](const Drive& drive) {
      copy(drive.values, drives.panel(drive.panel, drive.rows));
    });
    const Matrix& inputs = states.values(team);
    team.share(block.size(), [&](int row) {
      use(block.begin + row, inputs.row(row), drives.tile({row, row + 1}));
    });
  }
}

void add(Tile drive, const Buffer<float>& bias) {
  for (int i = 0; i < drive.columns; ++i) drive.data[i] += bias[i];
}

double dot(const float* a, const float* b, int count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += double{a[i]} * b[i];
  return sum;
}

}  // namespace

void hidden_means(Team& team, const Rbm& rbm, const Rows& visible, Tile out) {
  for_each_drive(team, rbm, &Connection::up, visible, [&](int row, const float*, Tile drive) {
    kernels().sigmoid(drive, rbm.hidden_bias.data(), rows_of(out, {row, row + 1}));
  });
}

void visible_means(Team& team, const Rbm& rbm, const Rows& hidden, Tile out) {
  for_each_drive(team, rbm, &Connection::down, hidden, [&](int row, const float*, Tile drive) {
    kernels().sigmoid(drive, rbm.visible_bias.data(), rows_of(out, {row, row + 1}));
  });
}

void free_energy(Team& team, const Rbm& rbm, const Rows& visible, double* out) {
  for_each_drive(team, rbm, &Connection::up, visible, [&](int row, const float* v, Tile drive) {
    add(drive, rbm.hidden_bias);
    out[row] = -dot(v, rbm.visible_bias.data(), rbm.visible_units()) -
               kernels().softplus_sum(drive.data, drive.columns);
  });
}

void reconstruction_errors(Team& team, const Rbm& rbm, const Rows& hidden, const Rows& visible,
                           double* cross_entropy, double* squared_error) {
  const int units = rbm.visible_units();
  for_each_drive(team, rbm, &Connection::down, hidden, [&](int row, const float*, Tile drive) {
    thread_local Matrix scratch;
    scratch.reshape(2, units);
    float *v = scratch.row(0), *error = scratch.row(1);
    visible.slice({row, row + 1}).read(scratch.tile({0, 1}));
    kernels().sigmoid(drive, rbm.visible_bias.data(), scratch.tile({1, 2}));
    for (int i = 0; i < units; ++i) error[i] -= v[i];
    squared_error[row] = dot(error, error, units);
    // -v log p - (1 - v) log(1 - p), written in the logit so that it survives saturation.
    add(drive, rbm.visible_bias);
    cross_entropy[row] = kernels().softplus_sum(drive.data, units) - dot(v, drive.data, units);
  });
}

}  // namespace dbn
