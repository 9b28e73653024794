#include "bindings/arrays.h"
#include "network/backpropagation.h"

namespace dbn::bindings {
namespace {

using Parameters = std::vector<std::pair<Array<float>, Array<float>>>;

Network make_network(const Parameters& parameters, const std::string& output) {
  require(!parameters.empty(), "a network needs a layer");
  require(output == "sigmoid" || output == "softmax", "unknown kind of output");
  Network network{{}, output == "sigmoid" ? Output::kSigmoid : Output::kSoftmax};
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

double train(Backpropagation& learner, const HeldRows& held, const Array<std::int32_t>& targets,
             int batch_size, std::uint32_t first_step, const Array<float>& rates, int threads) {
  const Rows& rows = held.of_width(learner.network().layers.front().inputs());
  const std::int32_t* labels = vector_of(targets, rows.count);
  const int classes = learner.network().layers.back().outputs();
  require(std::all_of(labels, labels + rows.count, [&](int c) { return c >= 0 && c < classes; }),
          "a label is out of range");
  double loss = 0;
  for_each_batch(rows.count, batch_size, first_step, rates, threads,
                 [&](Team& team, Range batch, std::uint32_t step, float rate) {
                   loss +=
                       learner.update(team, rows.slice(batch), labels + batch.begin, step, rate);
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
                       float label_smoothing, std::uint32_t seed) {
             require(network.output == Output::kSoftmax, "this output has no loss");
             return Backpropagation(network,
                                    {input_dropout, dropout, weight_decay, label_smoothing, seed});
           }),
           py::keep_alive<1, 2>(), "network"_a, "input_dropout"_a = 0.0f, "dropout"_a = 0.0f,
           "weight_decay"_a = 0.0f, "label_smoothing"_a = 0.0f, "seed"_a = 0)
      .def("train", &train)
      .def("mean_gradient", [](const Backpropagation& learner, std::size_t layer) {
        require(layer < learner.network().layers.size(), "no such layer");
        return to_array(learner.mean_gradient(int(layer)).tile());
      });
}

}  // namespace dbn::bindings
