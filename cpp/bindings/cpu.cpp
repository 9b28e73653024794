// A module of its own, so that Python can learn about the CPU before OpenBLAS is loaded.
#include "kernels/cpu.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

PYBIND11_MODULE(_cpu, module) { module.def("instruction_sets", &dbn::instruction_sets); }
