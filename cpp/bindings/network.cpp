#include <map>

#include "bindings/arrays.h"
#include "network/backpropagation.h"

namespace dbn::bindings {
namespace {

using Parameters = std::vector<std::pair<Array<float>, Array<float>>>;

Network make_network(const Parameters& parameters, const std::string& output) {
  require(!parameters.empty(), "a network needs a layer");
  const std::map<std::string, Output> outputs{
      {"sigmoid", Output::kSigmoid}, {"softmax", Output::kSoftmax}, {"linear", Output::kLinear}};
  require(outputs.count(output), "unknown kind of output");
  Network network{{}, outputs.at(output)};
  for (const auto& [weight, bias] : parameters) {
    const Tile weights = tile_of(weight);
    require(weights.rows > 0 && weights.columns > 0, "a layer needs at least one unit");
    require(network.layers.empty() || network.layers.back().outputs() == weights.rows,
            "consecutive layers do not fit together");
    network.layers.emplace_back(weights, vector_of(bias, weights.columns));
  }
  return network;
}

Parameters parameters(const Network& network) {
  Parameters result;
  for (const DenseLayer& layer : network.layers) {
    result.emplace_back(to_array(layer.weights.tile()),
                        Array<float>(layer.outputs(), layer.bias.data()));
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
  } else {
    const Tile tile = tile_of(values);
    require(tile.rows == rows.count && tile.columns == outputs, "the targets have the wrong shape");
  }
  double loss = 0;
  for_each_batch(rows.count, batch_size, first_step, rates, threads,
                 [&](Team& team, Range batch, std::uint32_t step, float rate) {
                   const std::ptrdiff_t row = batch.begin;
                   const Targets targets{classify ? classes.data() + row : nullptr,
                                         classify ? nullptr : values.data() + row * outputs,
                                         weights + row};
                   loss += learner.update(team, rows.slice(batch), targets, step, rate);
                 });
  return loss;
}

}  // namespace

void bind_network(py::module_& module) {
  py::class_<Network>(module, "Network")
      .def(py::init(&make_network), "parameters"_a, "output"_a)
      .def("parameters", &parameters)
      .def("predict", &predict);

  py::class_<Backpropagation>(module, "Backpropagation")
      .def(py::init([](Network& network, float input_dropout, float dropout, float weight_decay,
                       float label_smoothing, std::uint32_t seed, const py::object& average) {
             require(network.output != Output::kSigmoid, "this output has no loss");
             return Backpropagation(network,
                                    {input_dropout, dropout, weight_decay, label_smoothing, seed},
                                    average_by(average));
           }),
           py::keep_alive<1, 2>(), "network"_a, "input_dropout"_a = 0.0f, "dropout"_a = 0.0f,
           "weight_decay"_a = 0.0f, "label_smoothing"_a = 0.0f, "seed"_a = 0,
           "average"_a = py::none())
      .def("train", &train)
      .def("state", [](Backpropagation& learner) { return save(learner.state()); })
      .def("resume", [](Backpropagation& learner,
                        const Array<std::uint8_t>& state) { load(state, learner.state()); })
      .def("mean_gradient", [](const Backpropagation& learner, std::size_t layer) {
        require(layer < learner.network().layers.size(), "no such layer");
        return to_array(learner.mean_gradient(int(layer)).tile());
      });
}

}  // namespace dbn::bindings
