#include <map>

#include "bindings/arrays.h"
#include "network/backpropagation.h"

namespace dbn::bindings {
namespace {

using Parameters = std::vector<std::pair<Array<float>, Array<float>>>;

Network make_network(const Parameters& parameters, const std::string& output,
                     std::optional<std::size_t> linear, const std::vector<Geometry>& geometries) {
  require(!parameters.empty(), "a network needs a layer");
  const std::map<std::string, Output> outputs{
      {"sigmoid", Output::kSigmoid}, {"softmax", Output::kSoftmax}, {"linear", Output::kLinear}};
  require(outputs.count(output), "unknown kind of output");
  require(geometries.size() + (output != "sigmoid") <= parameters.size(),
          "only hidden layers can convolve");
  Network network;
  network.output = outputs.at(output);
  for (const auto& [weight, bias] : parameters) {
    const Tile weights = tile_of(weight);
    require(weights.rows > 0 && weights.columns > 0, "a layer needs at least one unit");
    const std::size_t index = network.layers.size();
    Layer& layer = network.layers.emplace_back(weights, vector_of(bias, weights.columns));
    if (index < geometries.size()) {
      layer.geometry = geometries[index];
      require(layer.geometry->taps() == weights.rows && linear != index, "the filters do not fit");
      times_sites(weights.columns, layer.geometry->blocks());
    }
    require(index == 0 || network.layers[index - 1].outputs() == layer.inputs(),
            "consecutive layers do not fit together");
  }
  if (linear && *linear < network.layers.size()) network.layers[*linear].linear = true;
  return network;
}

Parameters parameters(const Network& network) {
  Parameters result;
  for (const Layer& layer : network.layers) {
    result.emplace_back(to_array(layer.weights.tile()),
                        Array<float>(layer.weights.columns(), layer.bias.data()));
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
  require(network.output != Output::kSigmoid, "this output has no loss");
  if (!reconstruct.empty()) {
    require(network.output == Output::kLinear, "an autoencoder's output must be linear");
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
  const bool classify = network.output == Output::kSoftmax;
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

}  // namespace

void bind_network(py::module_& module) {
  py::class_<Network>(module, "Network")
      .def(py::init(&make_network), "parameters"_a, "output"_a, "linear"_a = py::none(),
           "geometries"_a = std::vector<Geometry>{})
      .def("parameters", &parameters)
      .def("predict", &predict);

  py::class_<Backpropagation> learner(module, "Backpropagation");
  bind_state(learner);
  learner
      .def(py::init(&make_learner), py::keep_alive<1, 2>(), "network"_a, "input_dropout"_a = 0.0f,
           "dropout"_a = 0.0f, "weight_decay"_a = 0.0f, "label_smoothing"_a = 0.0f, "seed"_a = 0,
           "reconstruct"_a = UnitGroups{}, "average"_a = py::none())
      .def("train", &train)
      .def("mean_gradient", [](const Backpropagation& learner, std::size_t layer) {
        require(layer < learner.network().layers.size(), "no such layer");
        return to_array(learner.mean_gradient(int(layer)).tile());
      });
}

}  // namespace dbn::bindings
