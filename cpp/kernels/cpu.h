#pragma once

#include <string>
#include <vector>

namespace dbn {

// Returns the instruction sets that this CPU runs, narrowest first, as CMakeLists.txt names them.
inline std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"portable"};
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return names;
  names.push_back("avx2");
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl")) {
    return names;
  }
  names.push_back("avx512");
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vbmi2")) {
    names.push_back("avx512vnni");
  }
#endif
  return names;
}

}  // namespace dbn
