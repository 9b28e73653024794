// Compiled once per instruction set, with DBN_ISA naming it and DBN_TABLE naming its table.
#include "kernels/isa/bits.h"
#include "kernels/isa/elementwise.h"
#include "kernels/isa/gathered.h"
#include "kernels/isa/groups.h"
#include "kernels/isa/packed.h"
#include "kernels/isa/panel.h"
#include "kernels/isa/random.h"
#include "kernels/isa/steps.h"

namespace dbn {

// Constant initialisation: no code of this target may run before the CPU has been checked.
extern constexpr Kernels DBN_TABLE = [] {
  Kernels table{};
  table.name = DBN_ISA;
  table.from_bytes = from_bytes;
  table.sigmoid = sigmoid;
  table.softplus_sum = softplus_sum;
  table.softmax = softmax;
  table.sigmoid_backward = sigmoid_backward;
  table.add_column_sums = add_column_sums;
  table.largest_magnitude = largest_magnitude;
  table.random_words = random_words;
  table.draw_bits = draw_bits;
  table.dropout = dropout;
  table.uniforms = uniforms;
  table.normals = normals;
  table.list_bits = list_bits;
  table.transpose_bits = transpose_bits;
  table.add_bit_counts = add_bit_counts;
  table.sum_where_on = sum_where_on;
  table.from_bits = from_bits;
  table.pack = pack;
  table.transpose_packed = transpose_packed;
  table.sum_listed_rows = sum_listed_rows;
  table.temper = temper;
  table.transpose = transpose;
  table.row_dots = row_dots;
  table.add_weighted_rows = add_weighted_rows;
  table.subtract_outer_products = subtract_outer_products;
  table.multiply_gathered = multiply_gathered;
  table.sum_chosen_rows = sum_chosen_rows;
  table.add_to_rows = add_to_rows;
  table.log_sum_exp_groups = log_sum_exp_groups;
  table.scale_groups = scale_groups;
  table.draw_one_of = draw_one_of;
  table.momentum_step = momentum_step;
  table.adam_step = adam_step;
  return table;
}();

}  // namespace dbn
