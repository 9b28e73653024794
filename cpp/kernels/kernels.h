// The vector loops. They are compiled once per instruction set (isa/) and reached through one
// table of function pointers. They know nothing of RBMs, networks or threads.
//
// Every target includes this header, so it holds plain data only: the linker would be free to keep
// the AVX-512 copy of an inline function.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dbn {

// Units are handled in panels of 64: a row of a panel is one word of bits, or 64 floats.
constexpr int kPanel = 64;
constexpr int kCacheLine = 64;  // bytes

// A "packed" row holds a panel's 64 values as int16, columns c and c + 32 sharing word c. That
// order lets shifts alone widen and narrow it, the same way on every instruction set.
constexpr int kPackedWords = kPanel / 2;
// Packed values stay within this limit, so that a run of kPackedRun of them cannot wrap an int16.
constexpr int kPackedLimit = 2047;
constexpr int kPackedRun = 16;
static_assert(kPackedLimit * kPackedRun <= INT16_MAX);

// A rectangle within a row-major array.
template <class Entry>
struct TileOf {
  Entry* data;
  std::ptrdiff_t stride;
  int rows;
  int columns;
};
using Tile = TileOf<float>;
using WordTile = TileOf<std::uint32_t>;  // Each word holds several small integers.

// A matrix whose entry (r, c) is values[row_offsets[r] + column_offsets[c]].
template <class Entry>
struct Gathered {
  const Entry* values;
  const std::ptrdiff_t* row_offsets;
  int rows;
  const std::ptrdiff_t* column_offsets;
  int columns;
};

// A factor for entry (r, c) of a matrix: all * rows[r] * columns[c]. A null array counts as ones.
struct Scales {
  float all = 1;
  const float* rows = nullptr;
  const float* columns = nullptr;
};

// Where a product, at most one panel wide, leaves its sums. It writes whole vectors.
struct Sums {
  Tile out;  // receives the sums times `scales`
  Scales scales = {};
  bool add = false;               // whether to add them to what `out` holds
  std::int32_t* exact = nullptr;  // if set, receives integer sums as they are, in place of `out`
  const std::ptrdiff_t* row_offsets = nullptr;  // if set, these take the place of out.stride
  // Three panels that the caller will need next. A dense product fetches their rows as it goes.
  const float* upcoming[3] = {};
};

// For each of `count` rows, the positions of its set bits. Row r's start at positions + r * stride.
// Each list is followed by kListStep positions of a row of zeros, so it can be read in whole steps.
struct Lists {
  const std::uint16_t* positions;
  const std::uint16_t* times;  // how often each position counts, or null for once
  const int* lengths;
  std::ptrdiff_t stride;
  int count;
};
constexpr int kListStep = 4;
constexpr int kListSlack = 32;  // list_bits may write this far past the end of a list

// Softmax groups are handled for this many rows at once, transposed so that a row is a vector lane.
constexpr int kBlockRows = 16;
struct Groups {
  const int* sizes;
  int count;
};

// Names one matrix of random numbers. Its entries are a pure function of these fields, the row and
// the unit, so no split among threads or vector lanes can change them.
struct Noise {
  std::uint32_t seed;
  std::uint32_t layer;
  std::uint32_t step;
  std::uint32_t purpose;
  bool same_in_every_row = false;
  int first_row = 0;  // the row of the matrix that the kernels' row 0 stands for
};

// The uses of random numbers. One of these makes the low bits of a Noise's purpose.
enum Use : std::uint32_t {
  kDataUse,
  kHiddenUse,
  kVisibleUse,
  kDropoutUse,
  kSwapUse,
  kAdversaryUse
};

struct MomentumStep {
  float rate;
  float momentum;
  float decay;
};

// Rows of a panel that take a MomentumStep.
struct Moved {
  MomentumStep rule;
  float* parameters;
  float* velocity;
  std::uint32_t* packed = nullptr;  // unless null, receives the new parameters times `scale`
  float scale = 0;
};

struct AdamStep {
  float rate;  // with the first moment's bias correction folded in
  float beta1;
  float beta2;
  float second_correction;  // 1 / sqrt(1 - beta2^t)
  float epsilon;
  float shrink;    // decoupled weight decay: weights are multiplied by this
  float pull = 0;  // adds this times (weight - anchor) to a weight's gradient
};

// For each of `count` rows of a batch: `lower` times a row of a table, plus `upper` times the next.
struct Lookups {
  std::int32_t* rows;
  float* lower;
  float* upper;  // null if each names only one row
  int count;
};

// The units that one column's table is made of. With knots they are a value and count - 1 ramps,
// which lie between the inner ones of count + 2 knots. Without, each is on in one row of the table.
struct ColumnUnits {
  int count;
  const float* knots;
  const float* means;
  const float* gains;  // of the value, and of all other units
};

enum class Side { kLeft, kRight };  // of a product

// What is added to entry (r, c) before it is rounded: first + r * per_row + c * per_column, taken
// as a signed fraction of 2^32. All zeros round to the nearest integer.
struct Dither {
  std::uint32_t first, per_row, per_column;
};

// The product in small integers (product.h), and the ways to make its factors (rounding.h).
struct IntegerFormat {
  int per_word;
  float limit;  // the largest magnitude
  void (*round_rows)(Tile values, Scales scales, Dither dither, WordTile out);
  void (*round_transposed)(Tile square, Scales scales, WordTile out);
  void (*round_columns)(Tile values, Scales scales, Side side, Dither dither, WordTile out);
  void (*multiply)(Gathered<std::uint32_t> a, WordTile b, const Sums& sums);
};

struct Kernels {
  const char* name;

  // elementwise.h: tiles of any shape.
  void (*from_bytes)(const std::uint8_t* bytes, int count, float scale, float offset, float* out);
  void (*from_floats)(const float* values, int count, float scale, float offset, float* out);
  void (*sigmoid)(Tile preactivation, const float* bias, Tile out);
  double (*softplus_sum)(const float* values, int count);
  double (*softmax)(float* values, int count, float total);
  double (*sum)(const float* values, int count);
  double (*dot)(const float* a, const float* b, int count);
  void (*sigmoid_backward)(Tile gradient, Tile activation, float keep);
  void (*add_column_sums)(Tile values, float weight, float* sums);
  float (*largest_magnitude)(Tile values);
  void (*add_to_each_row)(Tile values, const float* row, Tile out);
  void (*add_to_rows)(const float* values, Tile out);

  // transpose.h: tiles of any shape, whose rows are padded to whole vectors.
  void (*transpose)(Tile from, Tile to);

  // random.h: tiles one whole panel wide, whose first row is row `row` of the noise matrix.
  void (*random_words)(Noise noise, int row, int panel, std::uint32_t* words);
  void (*draw_logistic)(Tile inputs, const float* bias, Tile means, Noise noise, int row, int panel,
                        std::uint64_t* bits);
  void (*draw_bits)(Tile probabilities, Noise noise, int row, int panel, std::uint64_t* bits);
  void (*dropout)(Tile values, float keep, Noise noise, int row, int panel);
  // These two fill whole panels of one row, with 23 random bits for each number.
  void (*uniforms)(Noise noise, int row, int first_panel, int panels, float* out);
  void (*normals)(Noise noise, int row, int first_panel, int panels, float* out);

  // bits.h
  int (*list_bits)(const std::uint64_t* words, std::ptrdiff_t stride, int count, int first,
                   std::uint16_t* positions);
  void (*transpose_bits)(const std::uint64_t* words, std::uint64_t* transposed);
  void (*add_bit_counts)(const std::uint64_t* words, int count, float weight, float* sums);
  void (*sum_where_on)(Tile values, const float* bias, const std::uint64_t* words, float* sums);
  void (*from_bits)(const std::uint64_t* words, Tile out);
  bool (*mark_nonzero)(Tile values, float most, std::uint64_t* words, std::uint8_t* counts);
  void (*add_count_sums)(const std::uint8_t* counts, int rows, float weight, float* sums);

  // packed.h: tiles one whole panel wide.
  void (*pack)(Tile values, float scale, std::uint32_t* packed);
  void (*transpose_packed)(const std::uint32_t* packed, std::uint32_t* transposed);
  bool (*add_packed)(const std::uint32_t* a, const std::uint32_t* b, int rows, std::uint32_t* out);
  void (*sum_listed_rows)(const std::uint32_t* packed, Lists lists, const Sums& sums);

  // sums.h
  void (*add_partial_sums)(std::int32_t* first, std::ptrdiff_t stride, int parts, const Sums& sums);

  // rounding.h
  void (*include_row_magnitudes)(Tile values, float* largest);
  void (*include_column_magnitudes)(Tile values, float* largest);
  // The first is int16. The second is int8 where that is faster, and otherwise int16 too.
  IntegerFormat fine, coarse;

  // panel.h: one panel wide; a bare pointer is to contiguous rows.
  void (*temper)(Tile values, const float* shift, const float* beta, Tile out);
  void (*row_dots)(const float* values, const float* others, int others_stride, int rows,
                   float* out);
  void (*add_weighted_rows)(const float* values, int rows, const float* weights, float* sums);
  void (*subtract_outer_products)(float* values, int rows, const float* a, const float* b,
                                  const float* c, const float* d);
  void (*sum_chosen_rows)(Tile values, std::uint64_t word, float* sum);

  // product.h: a times b, where b is at most one panel wide.
  void (*multiply)(Gathered<float> a, Tile b, const Sums& sums);

  // categories.h
  void (*softmax_groups)(float* block, Groups groups, double* log_totals);
  void (*choose_in_groups)(float* block, Groups groups, bool of_logarithms, const float* uniforms);
  void (*draw_counts)(float* shares, int count, const float* uniforms, int draws, float* scratch);

  // pools.h
  void (*log_sum_exp_groups)(Tile values, int group, Tile totals);
  void (*scale_groups)(Tile values, int group, Tile factors, Tile out);
  void (*draw_one_of)(Tile probabilities, int group, Noise noise, int first_group, int panel,
                      std::uint64_t* bits);

  // tables.h: tiles one whole panel wide.
  void (*locate_among_knots)(const float* knots, int knot_count, Lookups out);
  void (*add_from_table)(const float* table, Lookups lookups, Tile out);
  void (*add_to_table)(Tile values, Lookups lookups, float* table);
  void (*add_slopes)(const float* table, const float* knots, Lookups lookups, Tile gradient,
                     Tile out);
  void (*tabulate)(ColumnUnits units, const float* weights, float* table);
  void (*untabulate)(ColumnUnits units, const float* weights, const float* of_table,
                     float* of_weights, float* of_gains);

  // steps.h: a bare pointer is to contiguous rows of a panel.
  float (*momentum_step)(const Moved& rows, const float* gradient, int count);
  float (*momentum_step_by_lists)(const Moved& rows, const std::uint32_t* packed, Lists lists,
                                  float scale);
  void (*adam_step)(AdamStep step, Tile gradient, float* first, float* second, float* parameters,
                    const float* anchors);
};

// The table in use: the widest that the CPU runs, until use_kernels names another.
const Kernels& kernels();
void use_kernels(const char* name);

}  // namespace dbn
