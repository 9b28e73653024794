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

// A "packed" row holds a panel's 64 values as int16, columns c and c + 32 sharing word c. That
// order lets shifts alone widen and narrow it, the same way on every instruction set.
constexpr int kPackedWords = kPanel / 2;
// Packed values stay within this limit, so that a run of kPackedRun of them cannot wrap an int16.
constexpr int kPackedLimit = 2047;
constexpr int kPackedRun = 16;
static_assert(kPackedLimit * kPackedRun <= INT16_MAX);

// A rectangle of floats within a row-major array.
struct Tile {
  float* data;
  std::ptrdiff_t stride;
  int rows;
  int columns;
};

// A matrix whose entry (r, c) is values[row_offsets[r] + column_offsets[c]].
struct Gathered {
  const float* values;
  const int* row_offsets;
  int rows;
  const int* column_offsets;
  int columns;
};

// For each of `count` rows, the positions of its set bits. Row r's start at positions + r * stride.
struct Lists {
  const std::uint16_t* positions;
  const int* lengths;
  std::ptrdiff_t stride;
  int count;
};
constexpr int kListSlack = 8;  // list_bits may write this far past the end of a list

// Names one matrix of random numbers. Its entries are a pure function of these fields, the row and
// the unit, so no split among threads or vector lanes can change them.
struct Noise {
  std::uint32_t seed;
  std::uint32_t layer;
  std::uint32_t step;
  std::uint32_t purpose;
  bool same_in_every_row = false;
};

// The uses of random numbers. One of these makes the low bits of a Noise's purpose.
enum Use : std::uint32_t { kDataUse, kHiddenUse, kVisibleUse, kDropoutUse, kSwapUse };

struct MomentumStep {
  float rate;
  float momentum;
  float decay;
};

struct AdamStep {
  float rate;  // with the first moment's bias correction folded in
  float beta1;
  float beta2;
  float second_correction;  // 1 / sqrt(1 - beta2^t)
  float epsilon;
  float shrink;  // decoupled weight decay: weights are multiplied by this
};

struct Kernels {
  const char* name;

  // elementwise.h: tiles of any shape.
  void (*from_bytes)(const std::uint8_t* bytes, int count, float scale, float offset, float* out);
  void (*sigmoid)(Tile preactivation, const float* bias, Tile out);
  double (*softplus_sum)(const float* values, int count);
  double (*softmax)(float* values, int count);
  void (*sigmoid_backward)(Tile gradient, Tile activation, float keep);
  void (*add_column_sums)(Tile values, float weight, float* sums);
  float (*largest_magnitude)(Tile values);

  // random.h: tiles one whole panel wide, whose first row is row `row` of the noise matrix.
  void (*random_words)(Noise noise, int row, int panel, std::uint32_t* words);
  void (*draw_bits)(Tile probabilities, Noise noise, int row, int panel, std::uint64_t* bits);
  void (*dropout)(Tile values, float keep, Noise noise, int row, int panel);
  // These two fill whole panels of one row, with 23 random bits for each number.
  void (*uniforms)(Noise noise, int row, int panels, float* out);
  void (*normals)(Noise noise, int row, int panels, float* out);

  // bits.h
  int (*list_bits)(const std::uint64_t* words, std::ptrdiff_t stride, int count,
                   std::uint16_t* positions);
  void (*transpose_bits)(const std::uint64_t* words, int count, std::uint64_t* transposed);
  void (*add_bit_counts)(const std::uint64_t* words, int count, float weight, float* sums);
  void (*sum_where_on)(Tile values, const float* bias, const std::uint64_t* words, float* sums);
  void (*from_bits)(const std::uint64_t* words, Tile out);

  // packed.h: tiles one whole panel wide.
  void (*pack)(Tile values, float scale, std::uint32_t* packed);
  void (*transpose_packed)(const std::uint32_t* packed, std::uint32_t* transposed);
  void (*sum_listed_rows)(const std::uint32_t* packed, Lists lists, float scale, Tile out);

  // panel.h: one panel wide; a bare pointer is to contiguous rows.
  void (*temper)(Tile values, const float* shift, const float* beta, Tile out);
  void (*transpose)(const float* square, float* transposed);
  void (*row_dots)(const float* values, const float* others, int others_stride, int rows,
                   float* out);
  void (*add_weighted_rows)(const float* values, int rows, const float* weights, float* sums);
  void (*subtract_outer_products)(float* values, int rows, const float* a, const float* b,
                                  const float* c, const float* d);

  // gathered.h
  void (*multiply_gathered)(Gathered a, Tile b, Tile out, float weight, bool add);
  void (*sum_chosen_rows)(Tile values, std::uint64_t word, float* sum);
  void (*add_to_rows)(const float* values, Tile out);

  // groups.h
  void (*log_sum_exp_groups)(Tile values, int group, Tile totals);
  void (*scale_groups)(Tile values, int group, Tile factors, Tile out);
  void (*draw_one_of)(Tile probabilities, int group, Noise noise, int first_group, int panel,
                      std::uint64_t* bits);

  // steps.h: contiguous arrays whose length is a multiple of kPanel.
  float (*momentum_step)(MomentumStep step, const float* gradient, int count, float* velocity,
                         float* parameters, float scale, std::uint32_t* packed);
  void (*adam_step)(AdamStep step, const float* gradient, int count, float* first, float* second,
                    float* parameters);
};

// The table in use: the widest that the CPU runs, until use_kernels names another.
const Kernels& kernels();
void use_kernels(const char* name);

}  // namespace dbn
