#include "rbm/measures.h"

#include "units/pooling.h"

namespace dbn {
namespace {

// These bound the scratch space.
constexpr int kRowsPerPass = 512;
constexpr int kSitesPerPass = 1 << 14;

enum class Direction { kUp, kDown };

// Calls use(row, input, preactivation) in parallel for each row: the row itself, and the other
// layer's weighted input without bias, which `use` may overwrite.
template <class Use>
void for_each_preactivation(Team& team, const Rbm& rbm, Direction direction, const Rows& rows,
                            Use use) {
  thread_local States kept_states;
  thread_local Matrix kept_drives;
  States& states = kept_states;  // the leader's, whichever thread runs a task
  Matrix& preactivations = kept_drives;
  const int sites = rbm.weights->sites(),
            per_pass = std::clamp(kSitesPerPass / sites, 1, kRowsPerPass);
  const bool up = direction == Direction::kUp;
  const int given = up ? 1 : sites, driven = up ? sites : 1;  // rows of states, for each row
  const int count = rows.count / given, per_task = sites > 1 ? 1 : States::kRowsPerTask;
  for (int pass = 0; pass < divide_up(count, per_pass); ++pass) {
    const Range block = block_of(count, per_pass, pass);
    preactivations.reshape(block.size() * driven, up ? rbm.hidden_units() : rbm.visible_units());
    if (up) {
      rbm.visible_layer.assign(team, rows.slice(block), states);
      rbm.hidden_preactivation(team, states, collect_in(preactivations));
    } else {
      states.assign(team, rows.slice({block.begin * given, block.end * given}));
      rbm.weights->down(team, states, collect_in(preactivations));
    }
    team.parallel_for(divide_up(block.size(), per_task), [&](int task) {
      const Range part = block_of(block.size(), per_task, task);
      for (int row = part.begin; row < part.end; ++row) {
        use(block.begin + row, states.real_values().row(row * given),
            preactivations.tile({row * driven, (row + 1) * driven}));
      }
    });
  }
}

}  // namespace

void hidden_means(Team& team, const Rbm& rbm, const Rows& visible, Tile out) {
  for_each_preactivation(
      team, rbm, Direction::kUp, visible, [&](int row, const float*, Tile preactivation) {
        const Tile means = rows_of(out, {row * preactivation.rows, (row + 1) * preactivation.rows});
        const int group = rbm.weights->pool_size();
        if (group > 1) return pooled_means(preactivation, group, rbm.hidden_bias.data(), means);
        if (!rbm.linear_hidden)
          return kernels().sigmoid(preactivation, rbm.hidden_bias.data(), means);
        for (int j = 0; j < preactivation.columns; ++j)
          means.data[j] = preactivation.data[j] + rbm.hidden_bias[j];
      });
}

void visible_means(Team& team, const Rbm& rbm, const Rows& hidden, Tile out) {
  for_each_preactivation(team, rbm, Direction::kDown, hidden,
                         [&](int row, const float*, Tile preactivation) {
                           rbm.visible_layer.mean(preactivation.data, 1);
                           copy(preactivation, rows_of(out, {row, row + 1}));
                         });
}

void free_energy(Team& team, const Rbm& rbm, const Rows& visible, double* out) {
  for_each_preactivation(
      team, rbm, Direction::kUp, visible, [&](int row, const float* v, Tile preactivation) {
        thread_local Matrix pooled;
        if (const int group = rbm.weights->pool_size(); group > 1) {
          pooled.reshape(preactivation.rows / group, preactivation.columns);
          kernels().log_sum_exp_groups(preactivation, group, pooled.tile());
          preactivation = pooled.tile();
        }
        out[row] = rbm.visible_layer.energy(v);
        for (float* x = preactivation.data;
             x < preactivation.data + preactivation.rows * preactivation.stride;
             x += preactivation.stride) {
          for (int j = 0; j < preactivation.columns; ++j) x[j] += rbm.hidden_bias[j];
          out[row] -= rbm.linear_hidden ? dot(x, x, preactivation.columns) / 2
                                        : kernels().softplus_sum(x, preactivation.columns);
        }
      });
}

void hidden_free_energy(Team& team, const Rbm& rbm, const Rows& hidden, float length, double* out) {
  for_each_preactivation(team, rbm, Direction::kDown, hidden,
                         [&](int row, const float* h, Tile preactivation) {
                           out[row] = -length * dot(h, rbm.hidden_bias.data(), rbm.hidden_units()) -
                                      rbm.visible_layer.log_partition(preactivation.data, length);
                         });
}

void reconstruction_errors(Team& team, const Rbm& rbm, const Rows& hidden, const Rows& visible,
                           double* cross_entropy, double* squared_error) {
  for_each_preactivation(
      team, rbm, Direction::kDown, hidden, [&](int row, const float*, Tile preactivation) {
        thread_local Matrix scratch;
        scratch.reshape(1, preactivation.columns);
        visible.slice({row, row + 1}).read(scratch.tile());
        const float* v = scratch.row(0);
        cross_entropy[row] =
            rbm.visible_layer.negative_log_likelihood_and_mean(preactivation.data, v);
        for (int i = 0; i < preactivation.columns; ++i) preactivation.data[i] -= v[i];
        squared_error[row] = dot(preactivation.data, preactivation.data, preactivation.columns);
      });
}

}  // namespace dbn
