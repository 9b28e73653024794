// Printing a matrix of features can take longer than computing it, so the pool does that too.
#include <charconv>
#include <cmath>

#include "bindings/arrays.h"

namespace dbn::bindings {
namespace {

constexpr std::size_t kWidest = 25;  // "-2.2250738585072014e-308,"

// Each spells a number in the fewest digits that read back as the same value.
char* spell(char* out, float value) { return std::to_chars(out, out + kWidest, value).ptr; }

// A double has an exponent where Python gives it one, and NaN is an empty cell.
char* spell(char* out, double value) {
  if (std::isnan(value)) return out;
  const bool fixed = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  return std::to_chars(out, out + kWidest, value, format).ptr;
}

// Each row as comma-separated numbers.
template <class T>
std::vector<py::bytes> format_rows(const Array<T>& array, int threads) {
  constexpr int kRowsPerTask = 64;
  require(array.ndim() == 2 && array.shape(0) <= kLongestAxis, "expected a matrix");
  require(array.shape(1) > 0, "there are no columns");
  const int rows = int(array.shape(0));
  const std::size_t columns = array.shape(1);
  const T* values = array.data();
  std::vector<std::string> lines(rows);
  in_team(threads, [&](Team& team) {
    team.parallel_for((rows + kRowsPerTask - 1) / kRowsPerTask, [&](int task) {
      std::string room(columns * kWidest, ',');
      for (int row = task * kRowsPerTask; row < std::min(rows, (task + 1) * kRowsPerTask); ++row) {
        char* end = room.data();
        for (std::size_t column = 0; column < columns; ++column) {
          end = spell(end, values[row * columns + column]);
          *end++ = ',';
        }
        lines[row].assign(room.data(), end - 1);
      }
    });
  });
  return {lines.begin(), lines.end()};
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("format_rows", &format_rows<float>);
  module.def("format_doubles", &format_rows<double>);
}

}  // namespace dbn::bindings
