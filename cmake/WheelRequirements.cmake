# What the wheel needs besides Dependencies.cmake. It enables C if it can, and starts TUNE_MISSING,
# so that a user of pip hears in one message of all that the system lacks.
include(CheckLanguage)

set(TUNE_MISSING "")
check_language(C)
set(has_compiler ${CMAKE_C_COMPILER})
# The check keeps only the first word of a $CC such as "ccache gcc".
unset(CMAKE_C_COMPILER)
unset(CMAKE_C_COMPILER CACHE)
if(has_compiler)
  enable_language(C)
else()
  list(APPEND TUNE_MISSING "a C compiler: gcc libc6-dev")
endif()
if(NOT EXISTS "${python_headers}/Python.h")
  list(APPEND TUNE_MISSING "Python's headers: python3-dev")
endif()

# Sets RESULT to the folder that holds FILE from one of the build requirements of pyproject.toml.
function(tune_find_in_wheels result file)
  tune_ask_python(folder "
import os, sys
print(next(p for p in sys.path if os.path.exists(os.path.join(p, '${file}'))))")
  if(NOT folder)
    message(FATAL_ERROR "No wheel has ${file}. Without build isolation, first install the "
      "build requirements of pyproject.toml.")
  endif()
  get_filename_component(folder "${folder}/${file}" DIRECTORY)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

# CUDA 12's runtime works with the drivers of both versions, so no installed toolkit is used.
tune_find_in_wheels(cudart nvidia/cuda_runtime/lib/libcudart_static.a)
tune_find_in_wheels(crt nvidia/cuda_nvcc/include/crt)
tune_find_in_wheels(nvrtc nvidia/cuda_nvrtc/include/nvrtc.h)
set(TUNE_CUDA_MAJOR 12)
set(TUNE_CUDA_INCLUDE_DIR ${cudart}/../include ${crt} ${nvrtc})
set(TUNE_CUDART_ARCHIVE ${cudart}/libcudart_static.a)
