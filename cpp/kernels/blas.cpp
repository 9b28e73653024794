#include "kernels/blas.h"

#include <cblas.h>

#include <mutex>

#ifdef DBN_BUNDLED_BLAS
#define OPENBLAS(name) scipy_##name
#else
#define OPENBLAS(name) name
#endif

namespace dbn::blas {
namespace {

std::mutex setting_mutex;
int users = 0;
int host_threads = 1;

}  // namespace

void multiply(Factor a, Factor b, Tile out, float weight, float keep) {
  const auto form = [](Factor factor) { return factor.transposed ? CblasTrans : CblasNoTrans; };
  const int depth = a.transposed ? a.tile.rows : a.tile.columns;
  OPENBLAS(cblas_sgemm)(CblasRowMajor, form(a), form(b), out.rows, out.columns, depth, weight,
                        a.tile.data, int(a.tile.stride), b.tile.data, int(b.tile.stride), keep,
                        out.data, int(out.stride));
}

std::string version() {
  const std::string config = OPENBLAS(openblas_get_config)();  // "OpenBLAS 0.3.21 DYNAMIC_ARCH ..."
  return config.substr(0, config.find(' ', config.find(' ') + 1));
}

std::string kernel() { return OPENBLAS(openblas_get_corename)(); }

SingleThreaded::SingleThreaded() {
  const std::lock_guard lock(setting_mutex);
  if (users++ > 0) return;
  host_threads = OPENBLAS(openblas_get_num_threads)();
  if (host_threads != 1) OPENBLAS(openblas_set_num_threads)(1);
}

SingleThreaded::~SingleThreaded() {
  const std::lock_guard lock(setting_mutex);
  if (--users == 0 && host_threads != 1) OPENBLAS(openblas_set_num_threads)(host_threads);
}

}  // namespace dbn::blas
