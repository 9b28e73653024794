// What the bindings share: checked views of NumPy arrays, and the way into the thread pool.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>

#include "rbm/rbm.h"
#include "weights/convolution.h"

namespace dbn::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Keeps every count, and every offset within a panel, inside an int.
constexpr py::ssize_t kLongestAxis = 1 << 24;

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

inline Tile tile_of(const Array<float>& array) {
  require(array.ndim() == 2 && array.shape(0) <= kLongestAxis && array.shape(1) <= kLongestAxis,
          "expected a matrix");
  return {const_cast<float*>(array.data()), array.shape(1), int(array.shape(0)),
          int(array.shape(1))};
}

// Checks a layer's weights, which in a convolution have a row for each tap of the filters.
inline Tile weights_of(const Array<float>& array, const std::optional<Geometry>& geometry) {
  const Tile weights = tile_of(array);
  require(weights.rows > 0 && weights.columns > 0, "a layer needs at least one unit");
  require(!geometry || geometry->taps() == weights.rows, "the filters do not fit the geometry");
  return weights;
}

template <class T>
const T* vector_of(const Array<T>& array, py::ssize_t length) {
  require(array.ndim() == 1 && array.shape(0) == length, "a vector has the wrong length");
  return array.data();
}

// Whether the values rise strictly, and are all of an ordinary size.
inline bool rising(const std::vector<float>& values) {
  return std::all_of(values.begin(), values.end(), [](float x) { return std::abs(x) < 1e6f; }) &&
         std::adjacent_find(values.begin(), values.end(), std::greater_equal<>()) == values.end();
}

inline void require_units(const UnitGroups& groups, int count) {
  std::int64_t units = 0;
  for (const auto& group : groups) {
    require(group.second > 0, "a group needs at least one unit");
    units += group.second;
  }
  require(units == count, "the unit types do not fit the weights");
}

inline bool convolves(const Rbm& rbm) {
  return dynamic_cast<const Convolution*>(rbm.weights.get());
}

// Refuses a convolution, for operations that only a dense layer has.
inline const Rbm& dense(const Rbm& rbm) {
  require(!convolves(rbm), "this needs a dense layer");
  return rbm;
}

// Returns the number of hidden rows for so many images, if that is within range.
inline int times_sites(int rows, int sites) {
  require(rows <= kLongestAxis / sites, "too many images for one call");
  return rows * sites;
}

inline Array<float> new_matrix(int rows, int columns) { return Array<float>({rows, columns}); }

inline Array<float> to_array(Tile tile) {
  Array<float> array = new_matrix(tile.rows, tile.columns);
  copy(tile, tile_of(array));
  return array;
}

// Rows, with the arrays that they point into.
class HeldRows {
 public:
  HeldRows(const py::array& values, const Array<std::int64_t>& numbers, float scale, float offset,
           std::shared_ptr<Expansion> expansion);

  // The rows, checked to have this many columns.
  const Rows& of_width(int columns) const {
    require(rows_.columns == columns, "the rows have the wrong number of columns");
    return rows_;
  }
  const Rows& rows() const { return rows_; }

 private:
  py::array values_;
  Array<std::int64_t> numbers_;
  std::shared_ptr<Expansion> expansion_;
  Rows rows_;
};

// Runs `leader` on the thread pool, without the GIL.
inline void in_team(int threads, const std::function<void(Team&)>& leader) {
  const py::gil_scoped_release release;
  Team::run(threads, leader);
}

// The states as an array of floats.
inline Array<float> to_array(States& states) {
  Tile values;
  in_team(1, [&](Team& team) { values = states.values(team).tile({0, states.rows()}); });
  return to_array(values);
}

// Returns the rates, checked to be one for each mini-batch.
inline const float* rates_for(int rows, int batch_size, const Array<float>& rates) {
  require(batch_size > 0 && batch_size <= kLongestAxis, "the batch size is out of range");
  return vector_of(rates, divide_up(rows, batch_size));
}

// Calls update(team, batch's range, step, rate) for each mini-batch of a slice of training.
template <class Update>
void for_each_batch(int rows, int batch_size, std::uint32_t first_step, const Array<float>& rates,
                    int threads, Update update) {
  const float* rate = rates_for(rows, batch_size, rates);
  in_team(threads, [&](Team& team) {
    for (int i = 0; i < divide_up(rows, batch_size); ++i) {
      update(team, block_of(rows, batch_size, i), first_step + i, rate[i]);
    }
  });
}

// Gives a learner's class the methods for checkpoints.
template <class Learner>
void bind_state(py::class_<Learner>& type) {
  using Bytes = Array<std::uint8_t>;
  const auto list = [](Learner& learner, bool own) {
    CheckpointState checkpoint;
    own ? learner.list_own_state(checkpoint) : learner.list_shared_state(checkpoint);
    return checkpoint;
  };
  const auto save = [](const CheckpointState& checkpoint) {
    Bytes bytes(checkpoint.bytes());
    checkpoint.save(bytes.mutable_data());
    return bytes;
  };
  const auto load = [](const Bytes& bytes, const CheckpointState& checkpoint) {
    checkpoint.load(vector_of(bytes, checkpoint.bytes()));
  };
  type.def("shared_state", [=](Learner& learner) { return save(list(learner, false)); })
      .def("own_state", [=](Learner& learner) { return save(list(learner, true)); })
      .def("resume", [=](Learner& learner, const Bytes& shared, const std::optional<Bytes>& own) {
        load(shared, list(learner, false));
        if (own) load(*own, list(learner, true));
        in_team(1, [&](Team& team) { learner.resume(team); });
      });
}

// Wraps None, or a Python function that averages an array over the processes in place.
inline AllReduce all_reduce_by(const py::object& function) {
  if (function.is_none()) return {};
  return [function](float* values, std::size_t count) {
    const py::gil_scoped_acquire acquire;
    function(Array<float>(count, values, py::none()));
  };
}

void bind_rbm(py::module_& module);
void bind_learning(py::module_& module);
void bind_sampling(py::module_& module);
void bind_network(py::module_& module);
void bind_text(py::module_& module);
void bind_probes(py::module_ module);

}  // namespace dbn::bindings
