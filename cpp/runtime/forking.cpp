#include "runtime/forking.h"

#include <omp.h>

#include <atomic>

#include "runtime/waiting.h"

namespace dbn::forking {
namespace {

// One bit says that a fork is pending, and those below it count the postponements. A mutex and a
// condition variable would not do, since the child would inherit their waiters.
constexpr unsigned kPending = 1u << 31;
std::atomic<unsigned> state{0};

}  // namespace

void prepare() {
  wait_until([] { return !(state.fetch_or(kPending) & kPending); });  // Forks take turns.
  wait_until([] { return state.load() == kPending; });
  omp_pause_resource_all(omp_pause_soft);
}

void finish() { state &= ~kPending; }

Postponement::Postponement() {
  wait_until([] {
    unsigned seen = state.load();
    return !(seen & kPending) && state.compare_exchange_weak(seen, seen + 1);
  });
}

Postponement::~Postponement() { --state; }

}  // namespace dbn::forking
