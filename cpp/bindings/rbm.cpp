#include <cmath>
#include <memory>

#include "bindings/arrays.h"
#include "rbm/measures.h"

namespace dbn::bindings {
namespace {

std::unique_ptr<Rbm> make_rbm(const Array<float>& weight, const Array<float>& visible_bias,
                              const Array<float>& hidden_bias,
                              const std::optional<Array<float>>& log_variance, UnitLayout layout,
                              bool linear_hidden) {
  const Tile weights = tile_of(weight);
  require(weights.rows > 0 && weights.columns > 0, "a layer needs at least one unit");
  const float* a = vector_of(visible_bias, weights.rows);
  const float* b = vector_of(hidden_bias, weights.columns);
  if (layout.empty()) layout = {{"binary", weights.rows}};
  require_units(layout, weights.rows);
  const std::vector<float> zeros(weights.rows);
  VisibleLayer visible(layout, a,
                       log_variance ? vector_of(*log_variance, weights.rows) : zeros.data());
  std::unique_ptr<Rbm> rbm;
  in_team(1,
          [&](Team& team) { rbm = std::make_unique<Rbm>(team, std::move(visible), weights, b); });
  rbm->linear_hidden = linear_hidden;
  return rbm;
}

py::tuple parameters(const Rbm& rbm) {
  const Array<float> weight = new_matrix(rbm.visible_units(), rbm.hidden_units());
  rbm.weights.copy_to(tile_of(weight));
  return py::make_tuple(weight, Array<float>(rbm.visible_units(), rbm.visible_layer.bias.data()),
                        Array<float>(rbm.hidden_units(), rbm.hidden_bias.data()));
}

bool finite(const Rbm& rbm) {
  const auto all_finite = [](const Buffer<float>& values) {
    return std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); });
  };
  return rbm.weights.finite() && all_finite(rbm.visible_layer.bias) &&
         all_finite(rbm.hidden_bias) && all_finite(rbm.visible_layer.log_variance);
}

template <class Means>
Array<float> means(Means compute, const Rbm& rbm, const Rows& rows, int outputs, int threads) {
  const Array<float> result = new_matrix(rows.count, outputs);
  const Tile out = tile_of(result);
  in_team(threads, [&](Team& team) { compute(team, rbm, rows, out); });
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
  require(hidden.count == visible.count, "the two sets of rows differ in number");
  Array<double> cross_entropy(hidden.count), squared_error(hidden.count);
  double *first = cross_entropy.mutable_data(), *second = squared_error.mutable_data();
  in_team(threads,
          [&](Team& team) { reconstruction_errors(team, rbm, hidden, visible, first, second); });
  return py::make_tuple(cross_entropy, squared_error);
}

Array<double> hidden_free_energies(const Rbm& rbm, const HeldRows& held, float length,
                                   int threads) {
  const Rows& rows = held.of_width(rbm.hidden_units());
  Array<double> result(rows.count);
  double* out = result.mutable_data();
  in_team(threads, [&](Team& team) { hidden_free_energy(team, rbm, rows, length, out); });
  return result;
}

}  // namespace

void bind_rbm(py::module_& module) {
  py::class_<Rbm>(module, "Rbm")
      .def(py::init(&make_rbm), "weight"_a, "visible_bias"_a, "hidden_bias"_a,
           "log_variance"_a = py::none(), "units"_a = UnitLayout{}, "linear_hidden"_a = false)
      .def("parameters", &parameters)
      .def("log_variance",
           [](const Rbm& rbm) {
             return Array<float>(rbm.visible_units(), rbm.visible_layer.log_variance.data());
           })
      .def("finite", &finite)
      .def("hidden_means",
           [](const Rbm& rbm, const HeldRows& rows, int threads) {
             return means(hidden_means, rbm, rows.of_width(rbm.visible_units()), rbm.hidden_units(),
                          threads);
           })
      .def("visible_means",
           [](const Rbm& rbm, const HeldRows& rows, int threads) {
             return means(visible_means, rbm, rows.of_width(rbm.hidden_units()),
                          rbm.visible_units(), threads);
           })
      .def("free_energy", &free_energies)
      .def("hidden_free_energy", &hidden_free_energies)
      .def("packed_step", [](const Rbm& rbm) { return rbm.weights.packed_step(); })
      .def("reconstruction_errors", &errors);
}

}  // namespace dbn::bindings
