#include "bindings/arrays.h"
#include "rbm/contrastive_divergence.h"

namespace dbn::bindings {
namespace {

std::unique_ptr<ContrastiveDivergence> make_learner(Rbm& rbm, int gibbs_steps, float momentum,
                                                    float weight_decay, float sparsity_target,
                                                    float sparsity_cost, bool centering, int chains,
                                                    int temperatures, std::uint32_t seed,
                                                    std::uint32_t layer,
                                                    const py::object& average) {
  require(gibbs_steps > 0 && gibbs_steps < kLongestAxis, "gibbs_steps is out of range");
  require(temperatures > 0 && chains >= (temperatures > 1) && chains <= kLongestAxis / temperatures,
          "chains or temperatures are out of range");
  return std::make_unique<ContrastiveDivergence>(
      rbm,
      LearningRule{gibbs_steps, chains, temperatures, momentum, weight_decay, sparsity_target,
                   sparsity_cost, centering, seed, layer},
      average_by(average));
}

void train(ContrastiveDivergence& learner, const HeldRows& held, int batch_size,
           std::uint32_t first_step, const Array<float>& rates, int threads) {
  const Rows& rows = held.of_width(learner.rbm().visible_units());
  for_each_batch(rows.count, batch_size, first_step, rates, threads,
                 [&](Team& team, Range batch, std::uint32_t step, float rate) {
                   learner.update(team, rows.slice(batch), step, rate);
                 });
}

void resume(ContrastiveDivergence& learner, const Array<std::uint8_t>& shared,
            const std::optional<Array<std::uint8_t>>& own) {
  load(shared, learner.shared_state());
  if (own) load(*own, learner.own_state());
  in_team(1, [&](Team& team) { learner.resume(team); });
}

py::tuple take_ladder_figures(ContrastiveDivergence& learner) {
  require(learner.ladder().has_value(), "there is only one temperature");
  return py::make_tuple(learner.ladder()->take_swap_rates(),
                        learner.ladder()->tempering.beta.back());
}

}  // namespace

void bind_learning(py::module_& module) {
  py::class_<ContrastiveDivergence>(module, "ContrastiveDivergence")
      .def(py::init(&make_learner), py::keep_alive<1, 2>(), "rbm"_a, "gibbs_steps"_a = 1,
           "momentum"_a = 0.0f, "weight_decay"_a = 0.0f, "sparsity_target"_a = 0.0f,
           "sparsity_cost"_a = 0.0f, "centering"_a = false, "chains"_a = 0, "temperatures"_a = 1,
           "seed"_a = 0, "layer"_a = 0, "average"_a = py::none())
      .def("train", &train)
      .def("samples", [](ContrastiveDivergence& learner) { return to_array(learner.samples()); })
      .def("shared_state",
           [](ContrastiveDivergence& learner) { return save(learner.shared_state()); })
      .def("own_state", [](ContrastiveDivergence& learner) { return save(learner.own_state()); })
      .def("resume", &resume)
      .def("take_ladder_figures", &take_ladder_figures);
}

}  // namespace dbn::bindings
