#include "bindings/arrays.h"
#include "network/backpropagation.h"

namespace dbn::bindings {
namespace {

using Parameters = std::vector<std::pair<Array<float>, Array<float>>>;

// Each layer's weight, bias, activation and geometry.
using LayerSpecs =
    std::vector<std::tuple<Array<float>, Array<float>, std::string, std::optional<Geometry>>>;

std::unique_ptr<Network> make_network(const LayerSpecs& specs) {
  require(!specs.empty(), "a network needs a layer");
  auto network = std::make_unique<Network>();
  std::vector<Layer>& layers = network->layers;
  for (const auto& [weight, bias, activation, geometry] : specs) {
    const Tile weights = weights_of(weight, geometry);
    Layer layer(weights, vector_of(bias, weights.columns), activation, geometry);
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
    layer.parameters.copy_to(tile_of(weight));
    layer.parameters.copy_to({const_cast<float*>(bias.data()), 0, 1, layer.width}, layer.fan_in);
  }
  return result;
}

Array<float> predict(const Network& network, const HeldRows& held, int threads) {
  const Rows& rows = held.of_width(network.layers.front().inputs());
  const Array<float> result = new_matrix(rows.count, network.layers.back().outputs());
  const Tile out = tile_of(result);
  in_team(threads, [&](Team& team) { network.predict(team, rows, out); });
  return result;
}

std::unique_ptr<Backpropagation> make_learner(Network& network, float input_dropout, float dropout,
                                              float weight_decay, float label_smoothing,
                                              std::uint32_t seed, const UnitGroups& reconstruct,
                                              const py::object& all_reduce) {
  const std::string& output = network.layers.back().activation;
  require(output == "softmax" || output == "linear", "this output has no loss");
  if (!reconstruct.empty()) {
    require(output == "linear", "an autoencoder's output must be linear");
    require_units(reconstruct, network.layers.front().inputs());
    require_units(reconstruct, network.layers.back().outputs());
  }
  const FinetuningRule rule{input_dropout, dropout, weight_decay, label_smoothing, seed};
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
    if (layer.geometry)
      times_sites(std::min(batch_size, held.rows().count), layer.geometry->sites());
  }
  return held.of_width(network.layers.front().inputs());
}

double train(Backpropagation& learner, const HeldRows& held, const py::array& wanted,
             const Array<float>& row_weights, int batch_size, std::uint32_t first_step,
             const Array<float>& rates, int threads) {
  const Rows& rows = rows_for(learner.network(), held, batch_size);
  const HeldTargets targets(learner, rows.count, wanted, row_weights);
  double loss = 0;
  for_each_batch(rows.count, batch_size, first_step, rates, threads,
                 [&](Team& team, Range batch, std::uint32_t step, float rate) {
                   loss += learner.update(team, rows.slice(batch), targets.from_row(batch.begin),
                                          step, rate);
                 });
  return loss;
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
  py::class_<Network>(module, "Network")
      .def(py::init(&make_network), "layers"_a)
      .def("parameters", &parameters)
      .def("predict", &predict);

  py::class_<Backpropagation> learner(module, "Backpropagation");
  bind_state(learner);
  learner
      .def(py::init(&make_learner), py::keep_alive<1, 2>(), "network"_a, "input_dropout"_a = 0.0f,
           "dropout"_a = 0.0f, "weight_decay"_a = 0.0f, "label_smoothing"_a = 0.0f, "seed"_a = 0,
           "reconstruct"_a = UnitGroups{}, "all_reduce"_a = py::none())
      .def("train", &train)
      .def("input_gradient", &input_gradient);
}

}  // namespace dbn::bindings
