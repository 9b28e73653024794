#include "network/dense_trainer.h"

namespace dbn {

void DenseTrainer::forward(Team& team, const Matrix& input, Matrix& output, const Finish& finish) {
  input_.assign(team, input);
  multiply(team, Direction::kUp, [&](const Preactivation& x) {
    const Range units = layer_.columns_in(x.panel);
    layer_.activate(columns_of(x.values, {0, units.size()}), x.panel, output.tile(x.rows, units));
    finish(x.rows, units);
  });
}

void DenseTrainer::backward(Team& team, const Matrix& gradient, Matrix* below,
                            const Finish& finish) {
  exact_gradient_ = &gradient;
  gradient_.assign(team, gradient);
  if (!below) return;
  multiply(team, Direction::kDown, [&](const Preactivation& x) {
    x.copy_to(below->tile());
    finish(x.rows, block_of(layer_.fan_in, kPanel, x.panel));
  });
}

void DenseTrainer::weight_gradient(Range inputs, int panel, Sums sums) const {
  const int input_panel = inputs.begin / kPanel;
  sums.scales = {1, input_.unit_steps(input_panel), gradient_.unit_steps(panel)};
  coarse_.multiply(input_.transposed(input_panel), gradient_.by_columns(panel), sums);
}

void DenseTrainer::add_bias_gradient(int panel, float* sums) const {
  kernels().add_column_sums(columns_of(exact_gradient_->tile(), layer_.columns_in(panel)), 1, sums);
}

// Upwards this is input W, and downwards gradient W'.
void DenseTrainer::multiply(Team& team, Direction direction, const Receiver& receive) const {
  const bool up = direction == Direction::kUp;
  const RoundedBatch& batch = up ? input_ : gradient_;
  const Roundings& of_weights = up ? weight_columns_ : weight_rows_;
  const IntegerFormat& format = up ? fine_ : coarse_;
  const SplitProduct product(owners(team), direction, batch.rows(),
                             up ? layer_.width : layer_.fan_in,
                             {1, batch.row_steps(), of_weights.steps()}, receive);
  const auto inputs_of = [&](int panel) { return block_of(layer_.fan_in, kPanel, panel); };

  product.run(team, [&](const SplitProduct::Share& share) {
    if (team.size() > 1) batch.fetch_rows(share.terms);
    thread_local WordPanels weights;
    weights.reshape(words_for(format, share.terms.size() * kPanel), kPanel);
    for (int panel = share.results.begin; panel < share.results.end; ++panel) {
      int words = 0;
      for (int terms = share.terms.begin; terms < share.terms.end; ++terms) {
        const WordTile out = weights.tile(0, {words, words + words_for(format, kPanel)});
        words += up ? round_weights(inputs_of(terms), panel, out)
                    : round_transposed_weights(inputs_of(panel), terms, out);
      }
      for (int block = 0; block < divide_up(batch.rows(), Preactivation::kMostRows); ++block) {
        const Range rows = block_of(batch.rows(), Preactivation::kMostRows, block);
        product.sum(share, panel, rows, [&](const Sums& sums) {
          format.multiply(batch.by_rows(rows, share.terms), weights.tile(0, {0, words}), sums);
        });
      }
    }
  });
}

}  // namespace dbn
