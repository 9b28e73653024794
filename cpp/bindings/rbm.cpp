#include <cmath>
#include <memory>

#include "bindings/arrays.h"
#include "rbm/measures.h"
#include "weights/dense_connection.h"

namespace dbn::bindings {
namespace {

std::unique_ptr<Rbm> make_rbm(const Array<float>& weight, const Array<float>& visible_bias,
                              const Array<float>& hidden_bias,
                              const std::optional<Array<float>>& log_variance, UnitGroups groups,
                              const std::string& hidden, const std::optional<Geometry>& geometry) {
  const Tile weights = weights_of(weight, geometry);
  const int inputs = geometry ? geometry->inputs() : weights.rows;
  const float* a = vector_of(visible_bias, inputs);
  const float* b = vector_of(hidden_bias, weights.columns);

  if (groups.empty()) groups = {{"binary", inputs}};
  require_units(groups, inputs);
  const std::vector<float> zeros(inputs);
  VisibleLayer visible(groups, inputs, a,
                       log_variance ? vector_of(*log_variance, inputs) : zeros.data());
  std::unique_ptr<Connection> connection;
  in_team(1, [&](Team& team) {
    if (geometry) {
      connection = std::make_unique<Convolution>(team, *geometry, weights);
    } else {
      connection = std::make_unique<DenseConnection>(team, weights, visible.has_gaussian());
    }
  });
  auto rbm = std::make_unique<Rbm>(std::move(visible), std::move(connection), hidden, b);
  require(!geometry || (rbm->hidden_layer.binary() && !rbm->visible_layer.has_counts()),
          "these units cannot be convolved");
  return rbm;
}

py::tuple parameters(const Rbm& rbm) {
  const Array<float> weight = new_matrix(rbm.weights->fan_in(), rbm.hidden_units());
  rbm.weights->copy_to(tile_of(weight));
  return py::make_tuple(weight,
                        Array<float>(rbm.visible_units(), rbm.visible_layer.bias.shared.data()),
                        Array<float>(rbm.hidden_units(), rbm.hidden_layer.bias.shared.data()));
}

bool finite(const Rbm& rbm) {
  const auto all_finite = [](const Buffer<float>& values) {
    return std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); });
  };
  return rbm.weights->finite() && all_finite(rbm.visible_layer.bias.shared) &&
         all_finite(rbm.hidden_layer.bias.shared) && all_finite(rbm.visible_layer.log_variance);
}

// Returns the number of visible rows that these hidden states are for.
int rows_of_sites(const Rbm& rbm, const Rows& hidden) {
  require(hidden.count % rbm.weights->sites() == 0, "each site needs a row");
  return hidden.count / rbm.weights->sites();
}

template <bool Up>
Array<float> means(const Rbm& rbm, const HeldRows& held, int threads) {
  const Rows& rows = held.of_width(Up ? rbm.visible_units() : rbm.hidden_units());
  const Array<float> result =
      Up ? new_matrix(times_sites(rows.count, rbm.weights->sites()), rbm.hidden_units())
         : new_matrix(rows_of_sites(rbm, rows), rbm.visible_units());
  const Tile out = tile_of(result);
  in_team(threads, [&](Team& team) { (Up ? hidden_means : visible_means)(team, rbm, rows, out); });
  return result;
}

Array<double> free_energies(const Rbm& rbm, const HeldRows& held, int threads) {
  const Rows& rows = held.of_width(rbm.visible_units());
  Array<double> result(rows.count);
  double* out = result.mutable_data();
  in_team(threads, [&](Team& team) { free_energy(team, rbm, rows, out); });
  return result;
}

py::tuple errors(const Rbm& rbm, const HeldRows& held_hidden, const HeldRows& held_visible,
                 int threads) {
  const Rows& hidden = held_hidden.of_width(rbm.hidden_units());
  const Rows& visible = held_visible.of_width(rbm.visible_units());
  require(rows_of_sites(rbm, hidden) == visible.count, "the two sets of rows differ in number");
  Array<double> cross_entropy(visible.count), squared_error(visible.count);
  double *first = cross_entropy.mutable_data(), *second = squared_error.mutable_data();
  in_team(threads,
          [&](Team& team) { reconstruction_errors(team, rbm, hidden, visible, first, second); });
  return py::make_tuple(cross_entropy, squared_error);
}

Array<double> hidden_free_energies(const Rbm& rbm, const HeldRows& held, float length,
                                   int threads) {
  const Rows& rows = held.of_width(dense(rbm).hidden_units());
  Array<double> result(rows.count);
  double* out = result.mutable_data();
  in_team(threads, [&](Team& team) { hidden_free_energy(team, rbm, rows, length, out); });
  return result;
}

}  // namespace

void bind_rbm(py::module_& module) {
  py::class_<Rbm>(module, "Rbm")
      .def(py::init(&make_rbm), "weight"_a, "visible_bias"_a, "hidden_bias"_a,
           "log_variance"_a = py::none(), "units"_a = UnitGroups{}, "hidden"_a = "binary",
           "geometry"_a = py::none())
      .def("parameters", &parameters)
      .def("log_variance",
           [](const Rbm& rbm) {
             return Array<float>(rbm.visible_units(), rbm.visible_layer.log_variance.data());
           })
      .def("finite", &finite)
      .def("hidden_means", &means<true>)
      .def("visible_means", &means<false>)
      .def("free_energy", &free_energies)
      .def("hidden_free_energy", &hidden_free_energies)
      .def("packed_step", [](const Rbm& rbm) { return rbm.weights->packed_step(); })
      .def("reconstruction_errors", &errors);
}

}  // namespace dbn::bindings
