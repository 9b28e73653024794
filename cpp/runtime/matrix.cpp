#include "runtime/matrix.h"

#include <sys/mman.h>

#include <new>

namespace dbn {

void* allocate_aligned(std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t alignment = bytes >= kHugePage   ? kHugePage
                                : bytes >= 4 * kPage ? kPage
                                                     : kCacheLine;
  bytes = (bytes + alignment - 1) / alignment * alignment;
  void* memory = std::aligned_alloc(alignment, bytes);
  if (!memory) throw std::bad_alloc();
  if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);  // only advice: it may fail
  return memory;
}

}  // namespace dbn
