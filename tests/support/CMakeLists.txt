# The tuner's own kernels run on the CPU, beside NVIDIA's conversions. Neither object needs the C++
# runtime, so they link into a C test.
if(NOT TUNE_HOST_CXX)
  return()
endif()

foreach(name on_cpu nvidia_fp8)
  add_custom_command(OUTPUT ${name}.o
    COMMAND ${TUNE_HOST_CXX} -std=c++17 -O1 -g -fPIC -fno-exceptions -fno-strict-aliasing
      -I${PROJECT_SOURCE_DIR}/tuner -isystem ${TUNE_CUDA_INCLUDE_DIR} -MD -MF ${name}.d
      -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp -o ${name}.o
    DEPENDS ${name}.cpp
    DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.d
    VERBATIM)
endforeach()
add_unit_test(test_support_kernels test_support.c on_cpu.o nvidia_fp8.o)
