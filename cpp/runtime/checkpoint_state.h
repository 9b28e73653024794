// What a learner needs from the job around it: checkpoints, and peers on other machines.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

namespace dbn {

// Memory that is carried from one update to the next. Its layout depends on sizes alone.
class CheckpointState {
 public:
  template <class Vector>
  void add(Vector& values) {
    add(values.data(), values.size());
  }
  template <class T>
  void add(T* values, std::size_t count) {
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

// Replaces a gradient by its mean over the processes that share each batch. Empty if there is one.
using AllReduce = std::function<void(float* values, std::size_t count)>;

}  // namespace dbn
