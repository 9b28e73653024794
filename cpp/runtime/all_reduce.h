#pragma once

#include <functional>

namespace dbn {

// Replaces values by their mean over the processes that share each batch, as MPI's Allreduce does.
// It is empty where one process works alone.
using AllReduce = std::function<void(float* values, std::size_t count)>;

}  // namespace dbn
