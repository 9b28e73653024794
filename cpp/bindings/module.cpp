#include <unistd.h>

#include <csignal>
#include <string>

#include "bindings/arrays.h"
#include "kernels/blas.h"
#include "runtime/forking.h"

namespace dbn::bindings {

HeldRows::HeldRows(const py::array& values, const Array<std::int64_t>& numbers, float scale,
                   float offset, std::shared_ptr<Expansion> expansion)
    : values_(values), numbers_(numbers), expansion_(expansion) {
  const bool bytes = py::isinstance<Array<std::uint8_t>>(values);
  require(bytes || py::isinstance<Array<float>>(values),
          "rows must be contiguous uint8 or float32");
  require(values.ndim() == 2 && values.shape(1) > 0 && values.shape(1) <= kLongestAxis,
          "rows must be a matrix");
  require(numbers.ndim() == 1 && numbers.size() <= kLongestAxis, "too many rows for one call");
  const std::int64_t stored = values.shape(0);
  require(std::all_of(numbers.data(), numbers.data() + numbers.size(),
                      [&](std::int64_t number) { return number >= 0 && number < stored; }),
          "a row number is out of range");
  rows_ = {values.data(), bytes,          int(values.shape(1)), scale,
           offset,        numbers.data(), int(numbers.size())};
  if (!expansion) return;
  require(!bytes && expansion->codes() == rows_.columns, "the codes do not fit their expansion");
  rows_.columns = expansion->units();
  rows_.expansion = expansion.get();
}

// Each column's place among the codes, its units' shares and its edges.
using ExpandedColumns = std::vector<std::tuple<int, std::vector<float>, std::vector<float>>>;

std::shared_ptr<Expansion> make_expansion(int codes, const ExpandedColumns& specs) {
  std::vector<Expansion::Column> columns;
  py::ssize_t units = 0;
  for (const auto& [code, shares, edges] : specs) {
    require(code >= 0 && code < codes, "there is no such code");
    const bool fit = shares.size() > 1 && shares.size() - edges.size() <= 1 && rising(edges);
    require(edges.empty() || fit, "the edges do not fit the bins");
    units += std::max<py::ssize_t>(1, shares.size());
    columns.push_back({code, shares, edges});
  }
  require(units > 0 && units <= kLongestAxis, "the number of units is out of range");
  return std::make_shared<Expansion>(codes, std::move(columns));
}

Array<float> values_of(const HeldRows& held) {
  const Rows& rows = held.rows();
  const Array<float> result = new_matrix(rows.count, rows.columns);
  const Tile out = tile_of(result);
  in_team(1, [&](Team& team) {
    Matrix scratch;
    team.for_each_block(rows.count, kBlockRows, [&](Range block) {
      copy(rows.slice(block).read(scratch), rows_of(out, block));
    });
  });
  return result;
}

Geometry make_geometry(std::array<int, 3> image, std::array<int, 2> filter,
                       std::array<int, 2> pool) {
  require(image[2] > 0 && double(image[0]) * image[1] * image[2] <= kLongestAxis,
          "the image's size is out of range");
  for (int axis : {0, 1}) {
    require(filter[axis] > 0 && filter[axis] <= image[axis] && pool[axis] > 0 &&
                pool[axis] <= image[axis] - filter[axis] + 1,
            "the filter or the pool does not fit the image");
  }
  require(pool[0] * pool[1] <= Geometry::kLargestPool, "the pool is too large");
  return {{image[0], image[1]}, image[2], {filter[0], filter[1]}, {pool[0], pool[1]}};
}

// Reading a mapped file past its new end raises SIGBUS, which no handler in Python can serve: the
// read would be tried again before Python ran.
static void exit_on_bus_error(const std::string& message) {
  static std::string last_words;
  last_words = message;
  std::signal(SIGBUS, [](int) {
    [[maybe_unused]] const auto written =
        write(STDERR_FILENO, last_words.data(), last_words.size());
    _exit(1);
  });
}

PYBIND11_MODULE(_core, module) {
  module.doc() = "The compute core. Its signatures are in _core.pyi.";
  module.def("instruction_set", [] { return kernels().name; });
  module.def("use_instruction_set", &use_kernels);
  module.def("blas_version", &blas::version);
  module.def("blas_kernel", &blas::kernel);
  module.def("bound_cores", &Team::bound_cores);
  // A team that the fork waits for may need the GIL to finish.
  module.def("prepare_fork", &forking::prepare, py::call_guard<py::gil_scoped_release>());
  module.def("finish_fork", &forking::finish);
  module.def("exit_on_bus_error", &exit_on_bus_error);
  py::class_<Expansion, std::shared_ptr<Expansion>>(module, "Expansion")
      .def(py::init(&make_expansion))
      .def_property_readonly("units", &Expansion::units);
  py::class_<HeldRows>(module, "Rows")
      .def(py::init<const py::array&, const Array<std::int64_t>&, float, float,
                    std::shared_ptr<Expansion>>(),
           "values"_a, "numbers"_a, "scale"_a = 1.0f, "offset"_a = 0.0f, "expansion"_a = py::none())
      .def("values", &values_of)
      .def("__len__", [](const HeldRows& held) { return held.rows().count; });
  py::class_<Geometry>(module, "Geometry").def(py::init(&make_geometry));
  bind_rbm(module);
  bind_learning(module);
  bind_sampling(module);
  bind_network(module);
  bind_text(module);
  bind_probes(module.def_submodule("probes", "Single kernels and products, for the tests."));
}

}  // namespace dbn::bindings
