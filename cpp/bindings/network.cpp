#include <numeric>

#include "bindings/arrays.h"
#include "network/backpropagation.h"

namespace dbn::bindings {
namespace {

using Parameters = std::vector<std::pair<Array<float>, Array<float>>>;

// Each layer's weight, bias, activation and geometry.
using LayerSpecs =
    std::vector<std::tuple<Array<float>, Array<float>, std::string, std::optional<Geometry>>>;

// Each column's number of categories, its knots and its units' means.
using RampColumns = std::vector<std::tuple<int, std::vector<float>, std::vector<float>>>;

std::shared_ptr<Ramps> make_ramps(const RampColumns& specs) {
  std::vector<Ramps::Column> columns;
  py::ssize_t units = 0;
  for (const auto& [categories, knots, means] : specs) {
    require(knots.empty() || (knots.size() > 1 && rising(knots) && !categories), "bad knots");
    require(categories >= 0 && int(means.size()) == std::max({1, categories, int(knots.size())}),
            "each unit needs a mean");
    units += means.size();
    columns.push_back({categories, knots, means});
  }
  require(units > 0 && units <= kLongestAxis, "the number of units is out of range");
  return std::make_shared<Ramps>(std::move(columns));
}

std::unique_ptr<Network> make_network(const LayerSpecs& specs, std::shared_ptr<Ramps> ramps) {
  require(!specs.empty(), "a network needs a layer");
  auto network = std::make_unique<Network>();
  std::vector<Layer>& layers = network->layers;
  for (const auto& [weight, bias, activation, geometry] : specs) {
    const Tile weights = weights_of(weight, geometry);
    if (ramps && layers.empty())
      require(!geometry && ramps->units() == weights.rows, "the ramps do not fit the weights");
    Layer layer(weights, vector_of(bias, weights.columns), activation, geometry,
                layers.empty() ? ramps : nullptr);
    if (geometry) {
      require(activation == "binary", "only binary units can be convolved");
      require(layers.empty() || layers.back().geometry, "convolutions must come first");
      times_sites(weights.columns, geometry->blocks());
    }
    if (!layers.empty()) {
      require(layers.back().activation != "softmax", "only the last layer can be a softmax");
      require(layers.back().outputs() == layer.inputs(), "consecutive layers do not fit together");
    }
    layers.push_back(std::move(layer));
  }
  return network;
}

Parameters parameters(const Network& network) {
  Parameters result;
  for (const Layer& layer : network.layers) {
    const auto& [weight, bias] =
        result.emplace_back(new_matrix(layer.fan_in, layer.width), Array<float>(layer.width));
    layer.copy_weights_to(tile_of(weight));
    layer.parameters.copy_to({const_cast<float*>(bias.data()), 0, 1, layer.width}, layer.fan_in);
  }
  return result;
}

using Members = std::vector<const Network*>;

const Network& first_of(const Members& members) {
  require(!members.empty(), "an ensemble needs a member");
  for (const Network* member : members) {
    require(member, "a member is missing");
    const std::vector<Layer>&own = member->layers, &first = members[0]->layers;
    require(own.front().ramps == first.front().ramps &&
                own.front().inputs() == first.front().inputs() &&
                own.back().outputs() == first.back().outputs() &&
                own.back().activation == first.back().activation,
            "the members differ in shape");
  }
  return *members[0];
}

Array<float> predict_together(const Members& members, const HeldRows& held, int threads) {
  const Network& first = first_of(members);
  const Rows& rows = held.of_width(first.layers.front().inputs());
  const Array<float> result = new_matrix(rows.count, first.layers.back().outputs());
  const Tile out = tile_of(result);
  in_team(threads, [&](Team& team) { predict(team, members, rows, out); });
  return result;
}

// Each member takes its own run of the rows, up to its entry in `ends`.
Array<float> predict_apart(const Members& members, const HeldRows& held,
                           const std::vector<int>& ends, int threads) {
  const Network& first = first_of(members);
  const Rows& rows = held.of_width(first.layers.front().inputs());
  require(ends.size() == members.size() && std::is_sorted(ends.begin(), ends.end()) &&
              ends.front() >= 0 && ends.back() == rows.count,
          "the runs do not fit the rows");
  const Array<float> result = new_matrix(rows.count, first.layers.back().outputs());
  const Tile out = tile_of(result);
  in_team(threads, [&](Team& team) {
    for (std::size_t member = 0; member < members.size(); ++member) {
      const Range run{member ? ends[member - 1] : 0, ends[member]};
      predict(team, {members[member]}, rows.slice(run), rows_of(out, run));
    }
  });
  return result;
}

std::unique_ptr<Backpropagation> make_learner(
    Network& network, float input_dropout, float dropout, float weight_decay, float label_smoothing,
    std::uint32_t seed, const UnitGroups& reconstruct, const py::object& all_reduce,
    const std::tuple<std::uint32_t, float, float, float, float>& restraint,
    const std::tuple<float, float, float>& adversary, const std::vector<float>& shares) {
  const std::string& output = network.layers.back().activation;
  require(output == "softmax" || output == "linear", "this output has no loss");
  if (!reconstruct.empty()) {
    require(!network.layers.front().ramps, "an autoencoder has no ramps");
    require(output == "linear", "an autoencoder's output must be linear");
    require_units(reconstruct, network.layers.front().inputs());
    require_units(reconstruct, network.layers.back().outputs());
  }
  const auto [head_steps, head_pace, freedom, head_pull, stack_pull] = restraint;
  const auto [step, consistency, growth] = adversary;
  require(step == 0 || reconstruct.empty(), "an autoencoder has no adversary");
  require(shares.empty() || int(shares.size()) == network.layers.back().outputs(),
          "each class needs a share");
  const FinetuningRule rule{input_dropout,
                            dropout,
                            weight_decay,
                            label_smoothing,
                            seed,
                            {head_steps, head_pace, freedom, head_pull, stack_pull},
                            {step, consistency, growth, shares}};
  AllReduce average = all_reduce_by(all_reduce);
  std::unique_ptr<Backpropagation> learner;
  in_team(1, [&](Team& team) {
    learner =
        std::make_unique<Backpropagation>(team, network, rule, reconstruct, std::move(average));
  });
  return learner;
}

// The targets of some rows, checked, with the arrays that they point into.
class HeldTargets {
 public:
  HeldTargets(const Backpropagation& learner, int rows, const py::array& wanted,
              const Array<float>& row_weights)
      : outputs_(learner.network().layers.back().outputs()) {
    all_.weights = vector_of(row_weights, rows);
    if (learner.network().layers.back().activation == "softmax") {
      all_.classes = vector_of(classes_ = wanted, rows);
      const auto known = [&](int label) { return label >= 0 && label < outputs_; };
      require(std::all_of(all_.classes, all_.classes + rows, known), "a label is out of range");
    } else if (!learner.reconstructs()) {
      const Tile tile = tile_of(values_ = wanted);
      require(tile.rows == rows && tile.columns == outputs_, "the targets have the wrong shape");
      all_.values = tile.data;
    }
  }

  Targets from_row(std::ptrdiff_t row) const {
    return {all_.classes ? all_.classes + row : nullptr,
            all_.values ? all_.values + row * outputs_ : nullptr, all_.weights + row};
  }

 private:
  const int outputs_;
  Array<std::int32_t> classes_;
  Array<float> values_;
  Targets all_{};
};

// Returns the rows, checked to suit the network in batches of this size.
const Rows& rows_for(const Network& network, const HeldRows& held, int batch_size) {
  for (const Layer& layer : network.layers) {
    if (layer.geometry) times_sites(batch_size, layer.geometry->sites());
  }
  return held.of_width(network.layers.front().inputs());
}

// Trains each member on the same batches, with its own vector of `row_weights`. Members that are
// `side_by_side` have a thread each; otherwise all threads serve one after another. Any unlabelled
// rows are divided equally among the batches.
double train(const std::vector<Backpropagation*>& members, const HeldRows& held,
             const py::array& wanted, const std::vector<Array<float>>& row_weights, int batch_size,
             std::uint32_t first_step, const Array<float>& rates, int threads, bool side_by_side,
             const HeldRows* held_unlabelled) {
  const int count = int(members.size());
  require(count > 0 && int(row_weights.size()) == count, "each member needs its rows' weights");
  const Rows& rows = held.rows();
  const float* rate = rates_for(rows.count, batch_size, rates);
  const int batches = divide_up(rows.count, batch_size);
  const Rows unlabelled =
      held_unlabelled ? held_unlabelled->of_width(rows.columns) : rows.slice({0, 0});
  const int most_rows =
      std::min(batch_size, rows.count) + divide_up(unlabelled.count, std::max(batches, 1));
  std::vector<HeldTargets> targets;
  for (int member = 0; member < count; ++member) {
    require(members[member], "a member is missing");
    rows_for(members[member]->network(), held, most_rows);
    targets.emplace_back(*members[member], rows.count, wanted, row_weights[member]);
  }
  std::vector<double> losses(count);
  const auto train_some = [&](Team& team, Range some) {
    for (int member = some.begin; member < some.end; ++member) {
      for (int i = 0; i < batches; ++i) {
        const Range batch = block_of(rows.count, batch_size, i);
        losses[member] += members[member]->update(
            team, rows.slice(batch), targets[member].from_row(batch.begin),
            unlabelled.slice(part_of(unlabelled.count, batches, i)), first_step + i, rate[i]);
      }
    }
  };
  in_team(threads, [&](Team& team) {
    team.for_each_block_alone(count, side_by_side ? 1 : count, train_some);
  });
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

Array<float> input_gradient(Backpropagation& learner, const HeldRows& held, const py::array& wanted,
                            const Array<float>& row_weights, std::uint32_t step, int threads) {
  const Rows& rows = rows_for(learner.network(), held, held.rows().count);
  require(rows.count > 0, "there are no rows");
  const HeldTargets targets(learner, rows.count, wanted, row_weights);
  Tile gradient;
  in_team(threads, [&](Team& team) {
    gradient = learner.input_gradient(team, rows, targets.from_row(0), step).tile();
  });
  return to_array(gradient);
}

// Each row's loss, as training measures it, for outputs that `predict` gave.
Array<double> cross_entropies(const Array<float>& probabilities, const Array<std::int32_t>& classes,
                              float smoothing) {
  const Tile given = tile_of(probabilities);
  const std::int32_t* labels = vector_of(classes, given.rows);
  Array<double> losses(given.rows);
  for (int row = 0; row < given.rows; ++row) {
    std::vector<float> output(probabilities.data(row), probabilities.data(row) + given.columns);
    losses.mutable_at(row) = cross_entropy(output.data(), given.columns, labels[row], smoothing, 1);
  }
  return losses;
}

Array<double> half_squared_errors(const Array<float>& outputs, const Array<float>& targets) {
  const Tile given = tile_of(outputs), wanted = tile_of(targets);
  require(given.rows == wanted.rows && given.columns == wanted.columns, "the shapes differ");
  Array<double> losses(given.rows);
  for (int row = 0; row < given.rows; ++row) {
    std::vector<float> output(outputs.data(row), outputs.data(row) + given.columns);
    losses.mutable_at(row) = squared_error(output.data(), given.columns, targets.data(row), 1);
  }
  return losses;
}

// Each row's cross-entropy and squared error, for outputs that `predict` gave for an autoencoder.
py::tuple reconstruction_errors(const HeldRows& held_outputs, const HeldRows& held_inputs,
                                const UnitGroups& groups, int threads) {
  const Rows &outputs = held_outputs.rows(), &inputs = held_inputs.of_width(outputs.columns);
  require(outputs.count == inputs.count, "the two sets of rows differ in number");
  require_units(groups, inputs.columns);
  const VisibleLayer units(groups, inputs.columns);
  Array<double> cross_entropy(inputs.count), squared_error(inputs.count);
  double *first = cross_entropy.mutable_data(), *second = squared_error.mutable_data();
  PerThread<Matrix> x, v;
  in_team(threads, [&](Team& team) {
    team.for_each_block(inputs.count, kBlockRows, [&](Range rows) {
      units.errors(outputs.slice(rows).read(x.mine()), inputs.slice(rows).read(v.mine()),
                   first + rows.begin, second + rows.begin);
    });
  });
  return py::make_tuple(cross_entropy, squared_error);
}

}  // namespace

void bind_network(py::module_& module) {
  module.def("cross_entropies", &cross_entropies);
  module.def("half_squared_errors", &half_squared_errors);
  module.def("reconstruction_errors", &reconstruction_errors);
  module.def("predict_together", &predict_together);
  module.def("predict_apart", &predict_apart);
  module.def("train_members", &train, "members"_a, "rows"_a, "targets"_a, "row_weights"_a,
             "batch_size"_a, "first_step"_a, "rates"_a, "threads"_a, "side_by_side"_a,
             "unlabelled"_a = py::none());
  py::class_<Ramps, std::shared_ptr<Ramps>>(module, "Ramps").def(py::init(&make_ramps));
  py::class_<Network>(module, "Network")
      .def(py::init(&make_network), "layers"_a, "ramps"_a = py::none())
      .def("parameters", &parameters)
      .def("predict", [](const Network& network, const HeldRows& rows, int threads) {
        return predict_together({&network}, rows, threads);
      });

  py::class_<Backpropagation> learner(module, "Backpropagation");
  bind_state(learner);
  learner
      .def(py::init(&make_learner), py::keep_alive<1, 2>(), "network"_a, "input_dropout"_a = 0.0f,
           "dropout"_a = 0.0f, "weight_decay"_a = 0.0f, "label_smoothing"_a = 0.0f, "seed"_a = 0,
           "reconstruct"_a = UnitGroups{}, "all_reduce"_a = py::none(),
           "restraint"_a = std::tuple(0, 1.0f, 1.0f, 0.0f, 0.0f),
           "adversary"_a = std::tuple(0.0f, 0.0f, 0.0f), "shares"_a = std::vector<float>{})
      .def_readwrite("gain_penalty", &Backpropagation::gain_penalty)
      .def_readwrite("pulls_stack", &Backpropagation::pulls_stack)
      .def("input_gradient", &input_gradient);
}

}  // namespace dbn::bindings
