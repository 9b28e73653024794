#include "bindings/arrays.h"
#include "rbm/annealing.h"
#include "rbm/imputation.h"

namespace dbn::bindings {
namespace {

using Key = std::array<std::uint32_t, 3>;  // seed, stream, step

Draws draws_of(Key key) { return {key[0], key[1], key[2]}; }

const Rows& some_rows(const HeldRows& held, int columns) {
  require(held.rows().count > 0, "there are no rows");
  return held.of_width(columns);
}

Array<float> observe(const Rbm& rbm, const HeldRows& held, Key key, int threads) {
  const Rows& rows = some_rows(held, rbm.visible_units());
  States visible;
  in_team(threads, [&](Team& team) {
    rbm.visible_layer.observe(team, rows, draws_of(key).data(), visible);
  });
  return to_array(visible);
}

Array<float> sample_visible(const Rbm& rbm, const HeldRows& held, const Array<float>& lengths,
                            Key key, int threads) {
  const Rows& rows = some_rows(held, dense(rbm).hidden_units());
  const float* first = vector_of(lengths, rows.count);
  require(
      std::all_of(first, first + rows.count, [](float n) { return n >= 0 && n <= kLongestAxis; }),
      "a length is out of range");
  States hidden, visible;
  visible.context.lengths.assign(first, first + rows.count);
  in_team(threads, [&](Team& team) {
    hidden.draw(team, rows, draws_of(key).hidden(0));
    rbm.visible_given_hidden(team, hidden, draws_of(key).visible(0), visible);
  });
  return to_array(visible);
}

Array<float> imputed(const Rbm& rbm, const HeldRows& held_start, const HeldRows& held_known,
                     int sweeps, bool draw, Key key, int threads) {
  const Rows& start = some_rows(held_start, dense(rbm).visible_units());
  const Rows& known = held_known.of_width(rbm.visible_units());
  require(start.count == known.count && sweeps > 0 && sweeps < kLongestAxis,
          "rows or sweeps are out of range");
  const Array<float> result = new_matrix(start.count, start.columns);
  const Tile out = tile_of(result);
  in_team(threads,
          [&](Team& team) { impute(team, rbm, start, known, sweeps, draw, draws_of(key), out); });
  return result;
}

std::unique_ptr<AnnealedChains> make_chains(const Rbm& rbm, const Array<float>& base_bias,
                                            const HeldRows& held, float beta, Key key) {
  const Rows& start = some_rows(held, rbm.visible_units());
  require(dense(rbm).hidden_layer.binary(), "only binary hidden units can be annealed");
  const float* base = vector_of(base_bias, rbm.visible_units());
  std::unique_ptr<AnnealedChains> chains;
  in_team(1, [&](Team& team) {
    chains = std::make_unique<AnnealedChains>(team, rbm, base, start, beta, draws_of(key));
  });
  return chains;
}

void follow(AnnealedChains& chains, const std::vector<float>& betas, int threads) {
  in_team(threads, [&](Team& team) { chains.follow(team, betas); });
}

// Returns one layer's states in all the chains.
template <States Chains::* Layer>
Array<float> states_of(AnnealedChains& chains) {
  const Array<float> result =
      new_matrix(int(chains.log_weights.size()), (chains.blocks.front().*Layer).units());
  const Tile out = tile_of(result);
  in_team(1, [&](Team& team) {
    int row = 0;
    for (Chains& block : chains.blocks) {
      const Tile values = (block.*Layer).values(team).tile();
      copy(values, rows_of(out, {row, row + values.rows}));
      row += values.rows;
    }
  });
  return result;
}

}  // namespace

void bind_sampling(py::module_& module) {
  module.def("observe", &observe);
  module.def("sample_visible", &sample_visible);
  module.def("impute", &imputed);
  py::class_<AnnealedChains>(module, "Chains")
      .def(py::init(&make_chains), py::keep_alive<1, 2>())
      .def("follow", &follow)
      .def("log_weights",
           [](const AnnealedChains& chains) {
             return Array<double>(chains.log_weights.size(), chains.log_weights.data());
           })
      .def("base_log_partition",
           [](const AnnealedChains& chains) {
             const Chains& first = chains.blocks.front();
             return first.tempering.base_log_partition(first.visible.context.length(0));
           })
      .def("visible", &states_of<&Chains::visible>)
      .def("hidden", &states_of<&Chains::hidden>);
}

}  // namespace dbn::bindings
