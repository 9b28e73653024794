// The one pool of threads. A leader runs ordinary serial code and shares out loops as it meets
// them.
//
// Each thread starts on its own part of a loop, the same part every time, so the weights that it
// works on stay in its cache. Then it takes what others have not begun. A loop ends when its tasks
// are done, not when every thread has arrived, so a thread that has lost its core to another job
// holds nobody up. Tasks write to separate places, and results never depend on who ran them.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <set>
#include <vector>

#include "runtime/matrix.h"

namespace dbn {

class Team {
 public:
  // OpenBLAS has buffers for a limited number of callers.
  static constexpr int kMostThreads = 64;

  // Runs `leader` inside one OpenMP region of at most `threads` threads.
  static void run(int threads, const std::function<void(Team&)>& leader);

  // Calls task(0) to task(count - 1), in parallel, and returns when all are done.
  template <class Task>
  void parallel_for(int count, const Task& task) {
    parallel_for(count, &task, [](const void* f, int i) { (*static_cast<const Task*>(f))(i); });
  }

  // Cuts 0..count into blocks of `size`, and calls task(block) for each, in parallel.
  template <class Task>
  void for_each_block(int count, int size, const Task& task) {
    parallel_for(divide_up(count, size), [&](int i) { task(block_of(count, size, i)); });
  }

  int size() const { return size_; }
  // Returns the number of the calling thread within its team.
  static int thread();
  // The cores that OpenMP binds threads to. There are none unless the environment asks for that.
  static std::set<int> bound_cores();

  // Names the running loop, uniquely in the process: a key for work that its tasks can reuse.
  std::uint64_t loop_id() const { return serial_ << 32 | loop_; }

 private:
  using Call = void (*)(const void*, int);
  // A loop's number in the high half and a count in the low half, alone on its cache line.
  struct alignas(128) Stamped {
    std::atomic<std::uint64_t> value{0};
  };

  explicit Team(int threads);
  void parallel_for(int count, const void* task, Call call);
  void follow(int thread);
  void work(int thread, std::uint64_t announcement);
  int drain(int part, std::uint64_t announcement);

  const int size_;
  const std::uint64_t serial_;
  std::vector<Stamped> claimed_;  // for each thread's part, how many tasks have been taken
  Stamped announcement_;          // the current loop and its number of tasks
  alignas(128) std::uint32_t loop_ = 0;
  const void* task_ = nullptr;
  Call call_ = nullptr;
  alignas(128) std::atomic<int> finished_{0};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

// Scratch space for each thread of one team at a time. Code that several teams may run at once, as
// they may a const method of a model, has no owner for it, and uses thread_local instead.
template <class T>
class PerThread {
 public:
  T& mine() { return slots_[Team::thread()]; }

 private:
  struct alignas(128) Slot : T {};
  std::vector<Slot> slots_ = std::vector<Slot>(Team::kMostThreads);
};

}  // namespace dbn
