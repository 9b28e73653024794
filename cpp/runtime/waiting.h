// How one thread waits for another.
#pragma once

#include <chrono>
#include <thread>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace dbn {

// Spins for a few microseconds, and returns whether the condition came true.
template <class Condition>
bool wait_briefly(Condition condition) {
  for (int spins = 0; spins < 250; ++spins) {
    if (condition()) return true;
#ifdef __x86_64__
    _mm_pause();
#endif
  }
  return false;
}

// Most waits are brief. After that, offer the core to any other job.
template <class Condition>
void wait_until(Condition condition) {
  if (wait_briefly(condition)) return;
  for (int turns = 0; !condition(); ++turns) {
    if (turns < 20000) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

}  // namespace dbn
