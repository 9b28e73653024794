#include "bindings/arrays.h"
#include "learning/up_down.h"

namespace dbn::bindings {
namespace {

LearningRule make_rule(int gibbs_steps, float momentum, float weight_decay, float sparsity_target,
                       float sparsity_cost, bool centering, int chains, int temperatures,
                       std::uint32_t seed, std::uint32_t layer) {
  require(gibbs_steps > 0 && gibbs_steps < kLongestAxis, "gibbs_steps is out of range");
  require(temperatures > 0 && chains >= (temperatures > 1) && chains <= kLongestAxis / temperatures,
          "chains or temperatures are out of range");
  const AscentRule ascent{momentum, weight_decay, sparsity_target, sparsity_cost, centering, true};
  return {gibbs_steps, chains, temperatures, ascent, seed, layer};
}

std::unique_ptr<ContrastiveDivergence> make_learner(Rbm& rbm, const LearningRule& rule,
                                                    const py::object& all_reduce) {
  require(rbm.hidden_layer.binary() || rule.chains == 0,
          "only chains of binary hidden units can persist");
  if (rule.temperatures > 1) dense(rbm);
  times_sites(rule.chains, rbm.weights->sites());
  return std::make_unique<ContrastiveDivergence>(rbm, rule, all_reduce_by(all_reduce));
}

void train(ContrastiveDivergence& learner, const HeldRows& held, int batch_size,
           std::uint32_t first_step, const Array<float>& rates, int threads) {
  const Rows& rows = held.of_width(learner.rbm().visible_units());
  times_sites(std::min(batch_size, rows.count), learner.rbm().weights->sites());
  for_each_batch(rows.count, batch_size, first_step, rates, threads,
                 [&](Team& team, Range batch, std::uint32_t step, float rate) {
                   learner.update(team, rows.slice(batch), step, rate);
                 });
}

void start_chains(ContrastiveDivergence& learner, const HeldRows& held) {
  const Rows& rows = held.of_width(learner.rbm().hidden_units());
  require(rows.count == learner.chains().rows(), "each chain needs one row");
  in_team(1, [&](Team& team) { learner.start_chains(team, rows); });
}

py::tuple take_ladder_figures(ContrastiveDivergence& learner) {
  require(learner.ladder().has_value(), "there is only one temperature");
  return py::make_tuple(learner.ladder()->take_swap_rates(),
                        learner.ladder()->tempering.beta.back());
}

// The layers come as tuples, which cannot change, so that keeping one alive keeps its RBMs alive.
std::unique_ptr<UpDown> make_up_down(const py::tuple& recognition, const py::tuple& generative,
                                     Rbm& top, const LearningRule& rule, float lower_share,
                                     const py::object& all_reduce) {
  const auto ups = recognition.cast<std::vector<Rbm*>>(),
             downs = generative.cast<std::vector<Rbm*>>();
  require(!ups.empty() && ups.size() == downs.size(), "each lower layer needs both directions");
  for (std::size_t i = 0; i < ups.size(); ++i) {
    const Rbm *up = ups[i], *down = downs[i];
    require(up && down && !convolves(*up) && !convolves(*down) && up->hidden_layer.binary() &&
                up->hidden_units() == down->hidden_units() &&
                up->visible_units() == down->visible_units() &&
                up->visible_layer.has_counts() == down->visible_layer.has_counts(),
            "the two directions do not fit together");
    require(i == 0 || (down->visible_layer.all_binary() &&
                       up->visible_units() == ups[i - 1]->hidden_units()),
            "consecutive layers do not fit together");
  }
  require(dense(top).visible_layer.discrete() && top.hidden_layer.binary() &&
              top.visible_units() >= ups.back()->hidden_units(),
          "the top layer does not fit");
  return std::make_unique<UpDown>(ups, downs, top, rule, lower_share, all_reduce_by(all_reduce));
}

void train_up_down(UpDown& learner, const HeldRows& held, const HeldRows* labels, int batch_size,
                   std::uint32_t first_step, const Array<float>& rates, int threads) {
  const Rows& rows = held.of_width(learner.visible_units());
  require(labels ? labels->of_width(learner.label_units()).count == rows.count
                 : learner.label_units() == 0,
          "the labels do not fit the rows");
  for_each_batch(rows.count, batch_size, first_step, rates, threads,
                 [&](Team& team, Range batch, std::uint32_t step, float rate) {
                   const Rows own = labels ? labels->rows().slice(batch) : Rows{};
                   learner.update(team, rows.slice(batch), labels ? &own : nullptr, step, rate);
                 });
}

}  // namespace

void bind_learning(py::module_& module) {
  py::class_<LearningRule>(module, "LearningRule")
      .def(py::init(&make_rule), "gibbs_steps"_a = 1, "momentum"_a = 0.0f, "weight_decay"_a = 0.0f,
           "sparsity_target"_a = 0.0f, "sparsity_cost"_a = 0.0f, "centering"_a = false,
           "chains"_a = 0, "temperatures"_a = 1, "seed"_a = 0, "layer"_a = 0);

  py::class_<ContrastiveDivergence> divergence(module, "ContrastiveDivergence");
  divergence
      .def(py::init(&make_learner), py::keep_alive<1, 2>(), "rbm"_a, "rule"_a,
           "all_reduce"_a = py::none())
      .def("train", &train)
      .def("samples", [](ContrastiveDivergence& learner) { return to_array(learner.samples()); })
      .def("chains", [](ContrastiveDivergence& learner) { return to_array(learner.chains()); })
      .def("start_chains", &start_chains)
      .def("take_ladder_figures", &take_ladder_figures);
  bind_state(divergence);

  py::class_<UpDown> up_down(module, "UpDown");
  up_down
      .def(py::init(&make_up_down), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), "recognition"_a, "generative"_a, "top"_a, "rule"_a,
           "lower_share"_a = 1.0f, "all_reduce"_a = py::none())
      .def("train", &train_up_down);
  bind_state(up_down);
}

}  // namespace dbn::bindings
