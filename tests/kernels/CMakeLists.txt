# The kernels' own sources run on the CPU. The tests compile each configuration into a library that
# the runner loads, so both must come from one compiler, and both always have the sanitizers.
find_program(TUNE_HOST_CXX NAMES $ENV{CXX} c++ g++ clang++ DOC "Compiles kernels for the CPU")
if(NOT TUNE_HOST_CXX)
  message(WARNING "No C++ compiler: the kernels will not be tested on the CPU")
  return()
endif()

set(shim ${CMAKE_CURRENT_SOURCE_DIR}/shim)
set(flags -std=c++17 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-strict-aliasing)
list(JOIN flags " " flag_text)
file(GENERATE OUTPUT flags CONTENT "${flag_text}\n")

set(runner_sources runner.cpp copies.cpp short_float.cpp warp.cpp)
list(TRANSFORM runner_sources PREPEND ${shim}/)
add_custom_command(OUTPUT runner
  COMMAND ${TUNE_HOST_CXX} ${flags} -O1 -g -Wall -Wextra -rdynamic -o runner ${runner_sources} -ldl
  DEPENDS ${runner_sources} shim/runner.hpp shim/job.h
  VERBATIM)
add_custom_target(kernel_runner DEPENDS runner)

add_library(kernel_harness STATIC harness.c)
add_dependencies(kernel_harness kernel_runner)
target_link_libraries(kernel_harness PUBLIC tune_core deps::cmocka)
target_compile_definitions(kernel_harness PRIVATE
  HOST_CXX="${TUNE_HOST_CXX}" SHIM_FOLDER="${shim}" WORK_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

add_unit_test(test_kernel_harness test_harness.c)
add_unit_test(test_builtin_kernels test_builtins.c)
add_unit_test(test_linear_kernels test_linear.c)
add_unit_test(test_mma_kernel test_mma.c)
add_unit_test(test_pipelined_kernel test_pipelined.c)
target_link_libraries(test_kernel_harness PRIVATE kernel_harness)
target_link_libraries(test_builtin_kernels PRIVATE kernel_harness)
target_link_libraries(test_linear_kernels PRIVATE kernel_harness)
target_link_libraries(test_mma_kernel PRIVATE kernel_harness)
target_link_libraries(test_pipelined_kernel PRIVATE kernel_harness)

# tests/run leaves these to the sanitized build, since the kernels have the sanitizers in both.
set_tests_properties(test_builtin_kernels test_linear_kernels test_mma_kernel test_pipelined_kernel
  PROPERTIES LABELS slow)
