#include "runtime/matrix.h"

#include <sys/mman.h>

#include <atomic>
#include <new>

namespace dbn {

namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::size_t kLarge = kHugePage / 4;

}  // namespace

// Arrays that began at the same place within their pages would compete for the same sets of every
// cache whenever a step went through them together. So each large one begins a little further in.
void* allocate_aligned(std::size_t bytes) {
  static std::atomic<std::size_t> large_blocks{0};
  const std::size_t alignment = bytes >= kLarge ? kHugePage : kCacheLine;
  const std::size_t offset = bytes >= kLarge ? large_blocks++ % 16 * 149 * kCacheLine : 0;
  const std::size_t size = (offset + bytes + alignment - 1) / alignment * alignment;
  char* memory = static_cast<char*>(std::aligned_alloc(alignment, size));
  if (!memory) throw std::bad_alloc();
  if (bytes >= kLarge) madvise(memory, size, MADV_HUGEPAGE);  // only advice: it may fail
  return memory + offset;
}

void free_aligned(void* data, std::size_t bytes) {
  const std::size_t offset =
      bytes >= kLarge ? reinterpret_cast<std::uintptr_t>(data) % kHugePage : 0;
  std::free(static_cast<char*>(data) - offset);
}

}  // namespace dbn
