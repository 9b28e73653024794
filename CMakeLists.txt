cmake_minimum_required(VERSION 3.20...4.0)
project(dbn LANGUAGES CXX)

option(DBN_WERROR "Treat compiler warnings as errors" OFF)
option(DBN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DBN_BINDINGS "Build the Python modules (off: only compile the core)" ON)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could carry one target's instructions into another's code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

# Older standard libraries accept C++17, but cannot print floats as cpp/bindings/text.cpp does.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <charconv>
  int main() { char text[16]; std::to_chars(text, text + 16, 0.5f); }" DBN_PRINTS_FLOATS)
if(NOT DBN_PRINTS_FLOATS)
  message(FATAL_ERROR "dbn needs GCC 11 or later: ${CMAKE_CXX_COMPILER} "
    "(${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}) has no std::to_chars for floats. "
    "Install a newer compiler and name it in CXX, as in CXX=g++-11.")
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)
include(cmake/OpenBLAS.cmake)

add_library(common INTERFACE)
target_include_directories(common INTERFACE cpp)
target_link_libraries(common INTERFACE OpenMP::OpenMP_CXX)
target_compile_options(common INTERFACE
  -Wall -Wextra -fno-math-errno $<$<BOOL:${DBN_WERROR}>:-Werror>)

if(DBN_SANITIZE)
  target_compile_options(common INTERFACE -Og -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(common INTERFACE -fsanitize=address,undefined)
endif()

add_library(engine STATIC
  cpp/kernels/blas.cpp
  cpp/kernels/dispatch.cpp
  cpp/learning/ascent.cpp
  cpp/learning/contrastive_divergence.cpp
  cpp/learning/up_down.cpp
  cpp/network/backpropagation.cpp
  cpp/network/convolution_trainer.cpp
  cpp/network/dense_trainer.cpp
  cpp/network/layer.cpp
  cpp/network/network.cpp
  cpp/network/ramp_trainer.cpp
  cpp/network/ramps.cpp
  cpp/network/rounding_trainer.cpp
  cpp/rbm/measures.cpp
  cpp/rbm/rbm.cpp
  cpp/rbm/tempering.cpp
  cpp/runtime/forking.cpp
  cpp/runtime/matrix.cpp
  cpp/runtime/team.cpp
  cpp/units/hidden_layer.cpp
  cpp/units/states.cpp
  cpp/units/visible_layer.cpp
  cpp/weights/convolution.cpp
  cpp/weights/correlation.cpp
  cpp/weights/dense_connection.cpp
  cpp/weights/filter_gradient.cpp
  cpp/weights/geometry.cpp
  cpp/weights/split_product.cpp)
target_link_libraries(engine PUBLIC common PRIVATE openblas)

# One source, compiled once per instruction set; cpp/kernels/cpu.h says which the CPU can run.
function(add_kernels name)
  add_library(kernels_${name} OBJECT cpp/kernels/isa/table.cpp)
  target_link_libraries(kernels_${name} PRIVATE common)
  target_compile_definitions(kernels_${name} PRIVATE DBN_ISA="${name}" DBN_TABLE=kernels_${name})
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_sources(engine PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma -mprfchw)
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprfchw)
  add_kernels(avx512 ${avx512})
  add_kernels(avx512vnni ${avx512} -mavx512vnni -mavx512vbmi2)
endif()

if(DBN_BINDINGS)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)

  pybind11_add_module(_cpu NO_EXTRAS cpp/bindings/cpu.cpp)
  target_include_directories(_cpu PRIVATE cpp)

  pybind11_add_module(_core NO_EXTRAS
    cpp/bindings/learning.cpp
    cpp/bindings/module.cpp
    cpp/bindings/network.cpp
    cpp/bindings/probes.cpp
    cpp/bindings/rbm.cpp
    cpp/bindings/sampling.cpp
    cpp/bindings/text.cpp)
  target_link_libraries(_core PRIVATE engine)
  if(DBN_SANITIZE)  # pybind11's templates are slow to instrument and to optimise
    get_target_property(bindings _core SOURCES)
    set_source_files_properties(${bindings} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=undefined")
  else()
    target_precompile_headers(_core PRIVATE cpp/bindings/arrays.h)
  endif()
  set_target_properties(_core PROPERTIES INSTALL_RPATH "${OPENBLAS_RPATH}")

  install(TARGETS _cpu _core DESTINATION dbncli)
endif()
