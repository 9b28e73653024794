# Defines the target `openblas` and OPENBLAS_RPATH: the system's OpenBLAS if there is one, else the
# one in the scipy-openblas32 wheel, copied into our package with its licence.
option(DBN_BUNDLE_BLAS "Bundle OpenBLAS even if the system has it" OFF)

add_library(openblas INTERFACE)

if(NOT DBN_BUNDLE_BLAS)
  find_library(OPENBLAS_LIBRARY openblas)
  find_path(OPENBLAS_INCLUDE openblas_config.h
    PATH_SUFFIXES openblas openblas-pthread openblas-openmp)
endif()

if(NOT DBN_BUNDLE_BLAS AND OPENBLAS_LIBRARY AND OPENBLAS_INCLUDE)
  message(STATUS "Using the system's OpenBLAS: ${OPENBLAS_LIBRARY}")
  target_include_directories(openblas SYSTEM INTERFACE "${OPENBLAS_INCLUDE}")
  target_link_libraries(openblas INTERFACE "${OPENBLAS_LIBRARY}")
  get_filename_component(OPENBLAS_RPATH "${OPENBLAS_LIBRARY}" DIRECTORY)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
    "import importlib.util as u; print(u.find_spec('scipy_openblas32').submodule_search_locations[0])"
  OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "No OpenBLAS: install the system's, or run `pip install scipy-openblas32`.")
endif()

message(STATUS "Bundling OpenBLAS from ${wheel}")
file(GLOB libraries "${wheel}/lib/*.so*")
file(GLOB_RECURSE licences "${wheel}-*.dist-info/*LICENSE*")
target_include_directories(openblas SYSTEM INTERFACE "${wheel}/include")
target_compile_definitions(openblas INTERFACE DBN_BUNDLED_BLAS)
target_link_libraries(openblas INTERFACE "${wheel}/lib/libscipy_openblas.so")
install(FILES ${libraries} ${licences} DESTINATION dbncli/openblas)
set(OPENBLAS_RPATH "$ORIGIN/openblas")
