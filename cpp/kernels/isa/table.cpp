// Compiled once per instruction set, with DBN_ISA naming it and DBN_TABLE naming its table.
#include "kernels/isa/bits.h"
#include "kernels/isa/categories.h"
#include "kernels/isa/elementwise.h"
#include "kernels/isa/packed.h"
#include "kernels/isa/panel.h"
#include "kernels/isa/pools.h"
#include "kernels/isa/product.h"
#include "kernels/isa/random.h"
#include "kernels/isa/rounding.h"
#include "kernels/isa/steps.h"
#include "kernels/isa/tables.h"

namespace dbn {

// Constant initialisation: no code of this target may run before the CPU has been checked.
extern constexpr Kernels DBN_TABLE = [] {
  Kernels table{};
  table.name = DBN_ISA;
  table.from_bytes = rescale<std::uint8_t>;
  table.from_floats = rescale<float>;
  table.sigmoid = sigmoid;
  table.softplus_sum = softplus_sum;
  table.softmax = softmax;
  table.sum = sum;
  table.dot = dot;
  table.sigmoid_backward = sigmoid_backward;
  table.add_column_sums = add_column_sums;
  table.largest_magnitude = largest_magnitude;
  table.add_to_each_row = add_to_each_row;
  table.add_to_rows = add_to_rows;
  table.transpose = transpose;
  table.random_words = random_words;
  table.draw_logistic = draw_logistic;
  table.draw_bits = draw_bits;
  table.dropout = dropout;
  table.uniforms = uniforms;
  table.normals = normals;
  table.list_bits = list_bits;
  table.transpose_bits = transpose_bits;
  table.add_bit_counts = add_bit_counts;
  table.sum_where_on = sum_where_on;
  table.from_bits = from_bits;
  table.mark_nonzero = mark_nonzero;
  table.add_count_sums = add_count_sums;
  table.pack = pack;
  table.transpose_packed = transpose_packed;
  table.add_packed = add_packed;
  table.sum_listed_rows = sum_listed_rows;
  table.add_partial_sums = add_partial_sums;
  table.include_row_magnitudes = include_row_magnitudes;
  table.include_column_magnitudes = include_column_magnitudes;
  table.fine = {2, 32000, round_rows<2>, round_transposed<2>, round_columns<2>, multiply<Int16>};
#ifdef __AVX512VNNI__
  table.coarse = {
      4, INT8_MAX, round_rows<4>, round_transposed<4>, round_columns<4>, multiply<Int8>};
#else
  table.coarse = table.fine;
#endif
  table.temper = temper;
  table.row_dots = row_dots;
  table.add_weighted_rows = add_weighted_rows;
  table.subtract_outer_products = subtract_outer_products;
  table.sum_chosen_rows = sum_chosen_rows;
  table.multiply = multiply<Float32>;
  table.softmax_groups = softmax_groups;
  table.choose_in_groups = choose_in_groups;
  table.draw_counts = draw_counts;
  table.log_sum_exp_groups = log_sum_exp_groups;
  table.scale_groups = scale_groups;
  table.draw_one_of = draw_one_of;
  table.locate_among_knots = locate_among_knots;
  table.add_from_table = add_from_table;
  table.add_to_table = add_to_table;
  table.add_slopes = add_slopes;
  table.tabulate = tabulate;
  table.untabulate = untabulate;
  table.momentum_step = momentum_step;
  table.momentum_step_by_lists = momentum_step_by_lists;
  table.adam_step = adam_step;
  return table;
}();

}  // namespace dbn
