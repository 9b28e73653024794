// Printing a matrix of features can take longer than computing it, so the pool does that too.
#include <charconv>

#include "bindings/arrays.h"

namespace dbn::bindings {
namespace {

// Each row as comma-separated numbers, in the fewest digits that read back as the same float32.
std::vector<py::bytes> format_rows(const Array<float>& array, int threads) {
  constexpr std::size_t kWidest = 16;  // "-1.17549435e-38,"
  const Tile values = tile_of(array);
  require(values.columns > 0, "there are no columns");
  std::vector<std::string> lines(values.rows);
  in_team(threads, [&](Team& team) {
    team.parallel_for(values.rows, [&](int row) {
      std::string& line = lines[row];
      line.resize(values.columns * kWidest);
      char* end = line.data();
      for (int column = 0; column < values.columns; ++column) {
        end = std::to_chars(end, end + kWidest, values.data[row * values.stride + column]).ptr;
        *end++ = ',';
      }
      line.resize(end - line.data() - 1);
    });
  });
  return {lines.begin(), lines.end()};
}

}  // namespace

void bind_text(py::module_& module) { module.def("format_rows", &format_rows); }

}  // namespace dbn::bindings
