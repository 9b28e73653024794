#pragma once

#include <functional>

#include "runtime/ownership.h"
#include "units/states.h"
#include "weights/list_maker.h"

namespace dbn {

// <v h>_data - <v h>_model, each phase averaged over its own rows.
//
// Where one layer is binary or holds counts, a unit's entries are a sum of the other layer's values
// over those rows of the batch in which the unit is on. The values are packed, each rounded to
// 1/2047 of the largest. They fit in the first-level cache, so this beats a product of
// floats even when every unit is on.
//
// A unit that is on in a row of the data is often on in that row's reconstruction too. The packed
// values therefore have three sections: the data's rows, the model's, and the sums of the two. One
// row of the third stands for two of the others.
class Correlation {
 public:
  // The entries for a panel of visible units and a panel of hidden ones. Unless they are `values`
  // already, each visible unit's are `step` times the sum of a list of packed rows.
  struct Square {
    Range units;
    int panel;
    float* values;
    const std::uint32_t* packed = nullptr;
    Lists lists = {};
    float step = 0;

    // Returns the entries as contiguous rows, which it may make in `scratch`.
    float* rows(float* scratch) const {
      if (values) return values;
      kernels().sum_listed_rows(packed, lists, {{scratch, kPanel, lists.count, kPanel}, {step}});
      return scratch;
    }
  };
  using Use = std::function<void(const Square&)>;

  struct Scratch {
    ListMaker lists;
    Buffer<std::uint64_t> bits;
    Buffer<std::uint32_t> packed;
  };

  // With `from_samples`, real-valued visible units meet the hidden samples instead of their means.
  Correlation(Team& team, Phase& data, Phase& model, bool from_samples);

  // Makes the entries for one thread's block of the weights, square by square.
  void compute(const Ownership::Block& block, Scratch& scratch, const Use& use) const;

 private:
  enum class Method { kVisibleBits, kHiddenBits, kFloats };

  void multiply(const Ownership::Block& block, const Use& use) const;
  void list_rows(int panel, int first_list, Scratch& scratch) const;
  float pack_values(int panel, Scratch& scratch) const;
  const States& listed(const Phase& phase) const {
    return method_ == Method::kVisibleBits ? phase.visible : phase.hidden;
  }
  int packed_rows() const { return data_rows_ + model_rows_ + shared_rows_; }

  const Phase &data_, &model_;
  const int data_rows_, model_rows_, shared_rows_;  // the sizes of the three sections
  Method method_;
};

}  // namespace dbn
