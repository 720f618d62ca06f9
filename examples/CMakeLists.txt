# A project of its own, as yours would be. tune's build also includes it, to test it.
#   cmake -B build -DCMAKE_PREFIX_PATH=/where/tune/is && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(tune_examples LANGUAGES C)

if(NOT TARGET tune::tune)
  find_package(tune REQUIRED)
  find_package(CUDAToolkit QUIET)
endif()

add_executable(lookup lookup.c)
target_link_libraries(lookup PRIVATE tune::tune)

# These allocate GPU memory themselves, so they need cudart. tune's libraries do not.
if(TARGET CUDA::cudart_static)
  add_executable(multiply multiply.c)
  target_link_libraries(multiply PRIVATE tune::cuda CUDA::cudart_static m)
  add_executable(autotune autotune.c)
  target_link_libraries(autotune PRIVATE tune::engine tune::cuda CUDA::cudart_static)
else()
  message(STATUS "No CUDA toolkit, so multiply and autotune are left out. CUDAToolkit_ROOT names one.")
endif()
