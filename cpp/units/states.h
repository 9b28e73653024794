#pragma once

#include "runtime/checkpoint_state.h"
#include "runtime/matrix.h"
#include "runtime/rows.h"
#include "runtime/team.h"

namespace dbn {

// One piece of a layer's weighted input, v W or W h: some rows of the batch, by one panel of units.
// It lacks the shared part of the bias (bias.h). Whoever receives a piece may overwrite its values.
struct Preactivation {
  static constexpr int kMostRows = 128;
  int panel;
  Range rows;
  Tile values;

  // Copies the piece to its place in a matrix of all rows by all units.
  void copy_to(Tile whole) const {
    copy(values, columns_of(rows_of(whole, rows), block_of(whole.columns, kPanel, panel)));
  }
};

// What is given about each row of a batch, and not modelled. Biases may depend on it.
struct Context {
  std::vector<float> lengths;  // each row's number of words, or empty if the layer has no counts

  float length(int row) const { return lengths.empty() ? 1 : lengths[row]; }
  // Takes `rows` rows from `source`, starting again from its first whenever it runs out.
  void repeat(const Context& source, int rows) {
    lengths.resize(source.lengths.empty() ? 0 : rows);
    for (std::size_t i = 0; i < lengths.size(); ++i)
      lengths[i] = source.lengths[i % source.lengths.size()];
  }
};

// The states of one layer, as rows of a batch by units. Binary states are bits, and others floats.
class States {
 public:
  static constexpr int kRowsPerTask = 8;  // Their bits fill one cache line of each panel.

  // Each readies the storage for a new batch, which the caller then fills.
  BitPanels& hold_bits(int rows, int units);
  Matrix& hold_values(int rows, int units);

  // These give the place, in that storage, of the states that a piece of input is for.
  std::uint64_t* bits_of(const Preactivation& x) { return bits_.at(x.panel, x.rows.begin); }
  Tile values_of(const Preactivation& x) { return values_.panel(x.panel, x.rows); }

  // Takes rows as they are.
  void assign(Team& team, const Rows& rows);
  // Takes each value as the probability that a binary unit is on.
  void draw(Team& team, const Rows& rows, Noise noise);
  // Values that are all 0 or 1, or with `counts` whole numbers up to 255, can be marked by bits,
  // which makes products with them faster. Call `start_marking`, and then `mark` for all rows,
  // which returns whether their values are such. If all are, call `use_marks`.
  void start_marking(bool counts);
  bool mark(Range rows);
  void use_marks();
  // Forgets all but the first rows.
  void keep_first(int rows) { rows_ = rows; }
  // Takes `rows` binary rows from `source`, starting again from its first whenever it runs out.
  void repeat_bits(const States& source, int rows);
  // Exchanges two rows of binary states.
  void swap_bits(int first, int second);
  // Takes the first `units` binary units of every row of `source`.
  void copy_bits(const States& source, int units);
  void list_state(CheckpointState& checkpoint) {
    checkpoint.add(bits_.memory());
    has_values_ = false;
  }

  int rows() const { return rows_; }
  int units() const { return units_; }
  bool binary() const { return form_ == Form::kBinary; }
  // Whether the values are counts, and the bits say which of them are not zero.
  bool counted() const { return form_ == Form::kCounted; }
  bool has_bits() const { return form_ != Form::kReal; }
  const BitPanels& bits() const { return bits_; }
  int count(int row, int unit) const { return counts_.at(unit / kPanel, row)[unit % kPanel]; }
  // Returns the states as floats. Bits are expanded on first use.
  const Matrix& values(Team& team);
  // Returns the floats of states that are known to have them already.
  const Matrix& real_values() const { return values_; }

  // sums[i] += weight * (the mean over rows of unit i of the panel)
  void add_means(int panel, float weight, float* sums) const;

  Context context;

 private:
  enum class Form { kBinary, kCounted, kReal };

  int rows_ = 0, units_ = 0;
  Form form_ = Form::kReal;
  bool has_values_ = false, marks_counts_ = false;
  BitPanels bits_;
  Panels<std::uint8_t, kPanel> counts_;  // Other threads read these, and leave the floats alone.
  Matrix values_;
};

// One of the two phases of learning: visible states, and the hidden units given them.
struct Phase {
  States visible, hidden;
  FloatPanels hidden_means;  // E[h | v], in the shape of `hidden`
  FloatPanels over_sites;    // for a convolution, each row's hidden means averaged over its sites
};

}  // namespace dbn
