#include "runtime/team.h"

#include <omp.h>

#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "kernels/blas.h"
#include "runtime/forking.h"
#include "runtime/waiting.h"

namespace dbn {
namespace {

constexpr std::uint64_t kDismissed = ~std::uint64_t{0};
// The low half of an announcement is the loop's number of tasks, and this flag.
constexpr std::uint64_t kByThread = std::uint64_t{1} << 31;

// Idle velocities decay into denormal floats, on which x86 arithmetic is many times slower.
struct FlushDenormals {
#ifdef __x86_64__
  const unsigned saved = _mm_getcsr();
  FlushDenormals() { _mm_setcsr(saved | 0x8040); }
  ~FlushDenormals() { _mm_setcsr(saved); }
#endif
};

}  // namespace

void Team::run(int threads, const std::function<void(Team&)>& leader) {
  const forking::Postponement no_forks;
  const blas::SingleThreaded single_threaded_blas;
  Team team(std::clamp(threads, 1, kMostThreads));
  std::exception_ptr failure;
  // If OpenMP grants fewer threads than asked, the others take over the absent ones' parts.
#pragma omp parallel num_threads(team.size_)
  {
    [[maybe_unused]] const FlushDenormals flush;
    if (const int thread = omp_get_thread_num(); thread > 0) {
      team.follow(thread);
    } else {
      try {
        leader(team);
      } catch (...) {
        failure = std::current_exception();
      }
      team.announcement_.store(kDismissed, std::memory_order_release);
    }
  }
  if (failure) std::rethrow_exception(failure);
}

int Team::thread() { return omp_get_thread_num(); }

std::set<int> Team::bound_cores() {
  std::set<int> cores;
  const omp_proc_bind_t binding = omp_get_proc_bind();
  if (binding == omp_proc_bind_false) return cores;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> numbers(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, numbers.data());
    cores.insert(numbers.begin(), numbers.end());
    if (binding == omp_proc_bind_master) break;  // All threads share the leader's place.
  }
  return cores;
}

void Team::run_loop(const Loop& loop) {
  if (size_ == 1 || loop.count <= 1) {
    for (int i = 0; i < loop.count; ++i) loop.call(loop.task, i);
    return;
  }
  const std::uint64_t announcement =
      std::uint64_t{++loops_} << 32 | (loop.by_thread ? kByThread : 0) | std::uint32_t(loop.count);
  task_ = loop.task;
  call_ = loop.call;
  announcement_.store(announcement, std::memory_order_release);
  left_to_followers_ += loop.count - drain(0, announcement);

  // Even to look at another thread's part slows that thread, so the leader helps only after a wait.
  const auto done = [&] { return finished_.load(std::memory_order_acquire) == left_to_followers_; };
  if (!wait_briefly(done)) {
    for (int part = 1; part < size_ && !done(); ++part)
      left_to_followers_ -= drain(part, announcement);
    wait_until(done);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::follow(int thread) {
  for (std::uint64_t seen = 0;;) {
    const auto announced = [&] { return announcement_.load(std::memory_order_acquire) != seen; };
    const auto work_on = [&](int part) {
      if (const int done = drain(part, seen)) finished_.fetch_add(done, std::memory_order_release);
    };
    wait_until(announced);
    seen = announcement_.load(std::memory_order_acquire);
    if (seen == kDismissed) return;
    work_on(thread);
    if (seen & kByThread || wait_briefly(announced)) continue;
    for (int i = 1; i < size_ && !announced(); ++i) work_on((thread + i) % size_);
  }
}

// Runs the unclaimed tasks of one thread's part, and returns how many there were.
int Team::drain(int part, std::uint64_t announcement) {
  const std::uint64_t loop = announcement >> 32;
  const int count = int(announcement & (kByThread - 1));
  const Range tasks =
      announcement & kByThread ? Range{part, part + (part < count)} : part_of(count, size_, part);
  std::atomic<std::uint64_t>& claimed = claimed_[part].value;
  int done = 0;
  for (std::uint64_t state = claimed.load(); state >> 32 <= loop;) {
    // A stamp from an earlier loop means that nothing is taken yet; a later one, that we overslept.
    const int taken = state >> 32 == loop ? int(state & 0xFFFFFFFF) : 0;
    if (taken == tasks.size()) break;
    const std::uint64_t next = loop << 32 | std::uint32_t(taken + 1);
    if (!claimed.compare_exchange_weak(state, next)) continue;
    state = next;
    try {
      call_(task_, tasks.begin + taken);
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      failure_ = std::current_exception();
    }
    ++done;
  }
  return done;
}

}  // namespace dbn
