#include <algorithm>
#include <stdexcept>

#include "kernels/cpu.h"
#include "kernels/kernels.h"

namespace dbn {

extern const Kernels kernels_portable, kernels_avx2, kernels_avx512, kernels_avx512vnni;

namespace {

const Kernels* table_named([[maybe_unused]] const std::string& name) {
#ifdef __x86_64__
  if (name == "avx2") return &kernels_avx2;
  if (name == "avx512") return &kernels_avx512;
  if (name == "avx512vnni") return &kernels_avx512vnni;
#endif
  return &kernels_portable;
}

const Kernels* current = table_named(instruction_sets().back());

}  // namespace

const Kernels& kernels() { return *current; }

void use_kernels(const char* name) {
  const auto available = instruction_sets();
  if (std::find(available.begin(), available.end(), name) == available.end()) {
    throw std::invalid_argument(std::string("this CPU has no instruction set named ") + name);
  }
  current = table_named(name);
}

}  // namespace dbn
