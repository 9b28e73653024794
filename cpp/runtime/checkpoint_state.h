#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace dbn {

// A list of the memory that a learner keeps from one update to the next, which a checkpoint saves
// and loads as plain bytes. Its layout depends on the model's sizes alone.
class CheckpointState {
 public:
  template <class... Vectors>
  void add(Vectors&... vectors) {
    (add_span(vectors.data(), vectors.size()), ...);
  }
  template <class T>
  void add_span(T* values, std::size_t count) {
    if (count > 0) spans_.emplace_back(values, count * sizeof(T));
    bytes_ += count * sizeof(T);
  }

  std::size_t bytes() const { return bytes_; }
  void save(std::uint8_t* to) const {
    for (const auto& [data, bytes] : spans_) {
      std::memcpy(to, data, bytes);
      to += bytes;
    }
  }
  void load(const std::uint8_t* from) const {
    for (const auto& [data, bytes] : spans_) {
      std::memcpy(data, from, bytes);
      from += bytes;
    }
  }

 private:
  std::vector<std::pair<void*, std::size_t>> spans_;
  std::size_t bytes_ = 0;
};

}  // namespace dbn
