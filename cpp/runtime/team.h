// The one pool of threads. A leader runs ordinary serial code and shares out loops as it meets
// them.
//
// Each thread starts on its own part of a loop, the same part every time, so what it works on stays
// in its cache. Then it takes what others have not begun. A loop ends when its tasks are done, not
// when every thread has arrived, so a thread that has lost its core to another job holds nobody up.
// Tasks write to separate places, and results never depend on who ran them.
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
    run_loop({&task, call<Task>, count, false});
  }

  // Does the same for at most size() tasks, with task i on thread i. Only if that thread has not
  // begun when the leader is done does the leader stand in for it.
  template <class Task>
  void for_each_thread(int count, const Task& task) {
    run_loop({&task, call<Task>, count, true});
  }

  // Cuts 0..count into blocks of `size`, and calls task(block) for each, in parallel.
  template <class Task>
  void for_each_block(int count, int size, const Task& task) {
    parallel_for(divide_up(count, size), [&](int i) { task(block_of(count, size, i)); });
  }

  // Does the same with task(team, block), where the team is the block's thread alone. A single
  // block gets the whole team.
  template <class Task>
  void for_each_block_alone(int count, int size, const Task& task) {
    if (count <= size) return task(*this, Range{0, count});
    for_each_block(count, size, [&](Range block) {
      Team alone(1);
      task(alone, block);
    });
  }

  // Calls first(panel) for each panel of so many units, and second(panel) for each of so many
  // others. The two are interleaved, so that each thread gets its own part of both.
  template <class First, class Second>
  void for_each_panel(int first_units, const First& first, int second_units, const Second& second) {
    const int panels[] = {panels_in(first_units), panels_in(second_units)};
    const int tasks = std::max(panels[0], panels[1]);
    parallel_for(tasks, [&](int task) {
      if (const Range part = part_of(panels[0], tasks, task); part.size()) first(part.begin);
      if (const Range part = part_of(panels[1], tasks, task); part.size()) second(part.begin);
    });
  }

  int size() const { return size_; }
  // Returns the number of the calling thread within its team.
  static int thread();
  // The cores that OpenMP binds threads to. There are none unless the environment asks for that.
  static std::set<int> bound_cores();

 private:
  using Call = void (*)(const void*, int);
  template <class Task>
  static void call(const void* task, int index) {
    (*static_cast<const Task*>(task))(index);
  }
  struct Loop {
    const void* task;
    Call call;
    int count;
    bool by_thread;
  };
  // A loop's number in the high half and a count in the low half, alone on its cache line.
  struct alignas(128) Stamped {
    std::atomic<std::uint64_t> value{0};
  };

  explicit Team(int threads) : size_(threads), claimed_(threads) {}
  void run_loop(const Loop& loop);
  void follow(int thread);
  int drain(int part, std::uint64_t announcement);

  const int size_;
  std::vector<Stamped> claimed_;  // for each thread's part, how many tasks have been taken
  // One cache line brings a follower all that it needs to begin.
  alignas(128) std::atomic<std::uint64_t> announcement_{0};  // a loop's number, kind and count
  const void* task_ = nullptr;
  Call call_ = nullptr;
  // These count the followers' tasks in all loops so far.
  alignas(128) std::atomic<std::uint32_t> finished_{0};
  alignas(128) std::uint32_t left_to_followers_ = 0;
  std::uint32_t loops_ = 0;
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
