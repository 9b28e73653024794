#include <unistd.h>

#include <csignal>
#include <string>

#include "bindings/arrays.h"
#include "kernels/blas.h"
#include "runtime/forking.h"

namespace dbn::bindings {

HeldRows::HeldRows(const py::array& values, const Array<std::int64_t>& numbers, float scale,
                   float offset)
    : values_(values), numbers_(numbers) {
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
  py::class_<HeldRows>(module, "Rows")
      .def(py::init<const py::array&, const Array<std::int64_t>&, float, float>(), "values"_a,
           "numbers"_a, "scale"_a = 1.0f, "offset"_a = 0.0f)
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
