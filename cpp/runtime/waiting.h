// How one thread waits for another.
#pragma once

#include <chrono>
#include <thread>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace dbn {

// Most waits last microseconds, so spin first. After that, offer the core to any other job.
template <class Condition>
void wait_until(Condition condition) {
  for (int spins = 0; !condition(); ++spins) {
    if (spins > 20000) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else if (spins > 500) {
      std::this_thread::yield();
    } else {
#ifdef __x86_64__
      _mm_pause();
#endif
    }
  }
}

}  // namespace dbn
