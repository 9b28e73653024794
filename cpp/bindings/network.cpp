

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
    result.emplace_back(to_array(layer.weights()),
                        Array<float>(layer.weights().columns, layer.bias()));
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
  return std::make_unique<Backpropagation>(network, rule, reconstruct, all_reduce_by(all_reduce));
}

double train(Backpropagation& learner, const HeldRows& held, const py::array& wanted,
             const Array<float>& row_weights, int batch_size, std::uint32_t first_step,
             const Array<float>& rates, int threads) {
  const Network& network = learner.network();
  const Rows& rows = held.of_width(network.layers.front().inputs());
  const int outputs = network.layers.back().outputs();
  const float* weights = vector_of(row_weights, rows.count);
  const bool classify = network.layers.back().activation == "softmax";
  const auto classes = classify ? Array<std::int32_t>(wanted) : Array<std::int32_t>();
  const auto values = classify ? Array<float>() : Array<float>(wanted);
  if (classify) {
    const std::int32_t* first = vector_of(classes, rows.count);
    require(std::all_of(first, first + rows.count, [&](int c) { return c >= 0 && c < outputs; }),
            "a label is out of range");
  } else if (!learner.reconstructs()) {
    const Tile tile = tile_of(values);
    require(tile.rows == rows.count && tile.columns == outputs, "the targets have the wrong shape");
  }
  for (const Layer& layer : network.layers) {
    if (layer.geometry) times_sites(std::min(batch_size, rows.count), layer.geometry->sites());
  }
  double loss = 0;
  for_each_batch(rows.count, batch_size, first_step, rates, threads,
                 [&](Team& team, Range batch, std::uint32_t step, float rate) {
                   const std::ptrdiff_t row = batch.begin;
                   const Targets targets{
                       classify ? classes.data() + row : nullptr,
                       classify || learner.reconstructs() ? nullptr : values.data() + row * outputs,
                       weights + row};
                   loss += learner.update(team, rows.slice(batch), targets, step, rate);
                 });
  return loss;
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

}  // namespace

void bind_network(py::module_& module) {
  module.def("cross_entropies", &cross_entropies);
  module.def("half_squared_errors", &half_squared_errors);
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
      .def("train", &train);
}

}  // namespace dbn::bindings
