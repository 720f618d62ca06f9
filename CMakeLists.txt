cmake_minimum_required(VERSION 3.20)
project(tune VERSION 0.1.0 DESCRIPTION "A CUDA kernel auto-tuner" LANGUAGES NONE)

option(TUNE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TUNE_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(TUNE_WERROR "Treat warnings as errors" OFF)
option(TUNE_REQUIRE_PYTHON "Fail if the Python package cannot be built" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The program and the libraries are linked from the same objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# scikit-build-core sets SKBUILD when it builds the Python wheel.
include(cmake/Python.cmake)
if(SKBUILD)
  include(cmake/WheelRequirements.cmake)
else()
  enable_language(C)
endif()
include(cmake/Dependencies.cmake)
include(GNUInstallDirs)

add_compile_definitions(_GNU_SOURCE TUNE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -fno-semantic-interposition $<$<BOOL:${TUNE_WERROR}>:-Werror>)
set(sanitizers "")
if(TUNE_SANITIZE AND TUNE_SANITIZE_THREADS)
  message(FATAL_ERROR "TUNE_SANITIZE and TUNE_SANITIZE_THREADS need a build folder each.")
elseif(TUNE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
elseif(TUNE_SANITIZE_THREADS)
  set(sanitizers -fsanitize=thread)
endif()
if(sanitizers)
  add_compile_options(${sanitizers} -O1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()

# The built-in kernels and strategies, the tuner's own GPU code and the report's page live inside
# the binary.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  kernels_src/* search/strategies/*.lua tuner/gpu/support/* tuner/compile/stand_ins/*.cuh db/migrations/*.sql
  tuner/report/page/*)
list(APPEND embedded tuner/base/draw.h tuner/model/type.h tuner/model/selector_rule.h
  tuner/gpu/comparison.h tuner/gpu/support.h)
list(SORT embedded)
list(JOIN embedded "|" embedded_argument)
add_custom_command(OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_argument}
          -DOUTPUT=${PROJECT_BINARY_DIR}/embedded_files.c -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${embedded} cmake/Embed.cmake
  VERBATIM)

# By this, libtune_engine knows the `tune` binary that was built with it.
file(GLOB_RECURSE stamped CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  tuner/*.[ch] tuner/*.cu lua/*.[ch] search/*.[ch] db/*.[ch])
list(JOIN stamped "|" stamped_argument)
add_custom_command(OUTPUT source_stamp.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${stamped_argument}
          -DOUTPUT=${PROJECT_BINARY_DIR}/source_stamp.c -P ${PROJECT_SOURCE_DIR}/cmake/Stamp.cmake
  DEPENDS ${stamped} cmake/Stamp.cmake
  VERBATIM)

# What the program and the libraries share. None of it needs a GPU runtime.
file(GLOB common_sources CONFIGURE_DEPENDS
  tuner/base/*.c tuner/model/*.c lua/sandbox/*.c tuner/cxx/*.c search/*.c tuner/compile/*.c db/*.c
  lua/spec/*.c)
add_library(tune_common STATIC ${common_sources} ${PROJECT_BINARY_DIR}/embedded_files.c)
target_include_directories(tune_common PUBLIC . tuner tuner/include)
# Most of a new size's lookup is the selector's loops, which take a third less time when unrolled.
set_source_files_properties(tuner/model/selector.c PROPERTIES COMPILE_OPTIONS -O3)
# The wheel is built with a CUDA in a temporary folder, where it must never look again.
set(unless_wheel $<NOT:$<BOOL:${SKBUILD}>>)
target_compile_definitions(tune_common PRIVATE
  TUNE_FOR_WHEEL=$<BOOL:${SKBUILD}> TUNE_CUDA_MAJOR=${TUNE_CUDA_MAJOR}
  TUNE_CUDA_LIBRARY_DIR="$<${unless_wheel}:${TUNE_CUDA_LIBRARY_DIR}>"
  TUNE_CUDA_INCLUDE_DIR="$<${unless_wheel}:${TUNE_CUDA_INCLUDE_DIR}>")
target_link_libraries(tune_common
  PUBLIC deps::lua deps::sqlite deps::jansson deps::xxhash m ${CMAKE_DL_LIBS}
  PRIVATE deps::nvrtc_headers deps::zlib)

# That and what is behind tune.h, with every symbol in reach.
file(GLOB lookup_sources CONFIGURE_DEPENDS tuner/lookup/*.c)
add_library(tune_core STATIC ${lookup_sources})
target_link_libraries(tune_core PUBLIC tune_common)

# The engine and the workers, but for what touches a GPU, so that the tests can link a scripted one.
file(GLOB run_sources CONFIGURE_DEPENDS tuner/engine/*.c tuner/engine/cover/*.c tuner/gpu/*.c
  db/formats/*.c)
add_library(tune_run STATIC ${run_sources} ${PROJECT_BINARY_DIR}/source_stamp.c)
target_link_libraries(tune_run PUBLIC tune_core PRIVATE deps::nvrtc_headers) # for cuda.h
file(RELATIVE_PATH bindir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
target_compile_definitions(tune_run PRIVATE TUNE_BINDIR_FROM_LIBDIR="${bindir}")

# The library that `tune capture` and `tune exec` preload. The program carries it, and it shows only
# dlsym and the driver's functions. tuner/capture/preload/dlsym.c says why that file is special.
file(GLOB preload_sources CONFIGURE_DEPENDS tuner/capture/preload/*.c)
add_library(tune_preload MODULE ${preload_sources} tuner/capture/fatbin.c tuner/model/cubin.c
  tuner/base/buffer.c tuner/base/error.c tuner/base/file.c tuner/base/hash.c tuner/base/map.c
  tuner/base/printable.c tuner/base/text.c)
set_target_properties(tune_preload PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(tune_preload PRIVATE tuner tuner/include)
target_link_libraries(tune_preload
  PRIVATE deps::xxhash deps::nvrtc_headers m ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(tune_preload PRIVATE -Wl,--exclude-libs,ALL -Wl,-Bsymbolic-functions)
if(NOT sanitizers)
  target_link_options(tune_preload PRIVATE -Wl,--no-undefined,--strip-debug)
endif()
set_source_files_properties(tuner/capture/preload/dlsym.c PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
set(preload_library ${PROJECT_BINARY_DIR}/libtune_preload.so)
set_source_files_properties(tuner/capture/injection.c PROPERTIES
  COMPILE_DEFINITIONS TUNE_PRELOAD_LIBRARY="${preload_library}" COMPILE_OPTIONS -fno-lto
  OBJECT_DEPENDS ${preload_library})
file(GLOB capture_sources CONFIGURE_DEPENDS tuner/capture/*.c)
add_library(tune_capture STATIC ${capture_sources})
add_dependencies(tune_capture tune_preload)
target_link_libraries(tune_capture PUBLIC tune_tools)

# What the other commands do, and the command line itself.
file(GLOB tool_sources CONFIGURE_DEPENDS tuner/exchange/*.c tuner/author/*.c tuner/report/*.c)
add_library(tune_tools STATIC ${tool_sources})
target_link_libraries(tune_tools PUBLIC tune_run PRIVATE deps::nvrtc_headers) # for cuda_occupancy.h
file(GLOB program_sources CONFIGURE_DEPENDS tuner/cli/*.c)
add_library(tune_program OBJECT ${program_sources})
target_link_libraries(tune_program PUBLIC tune_capture)

# What touches a GPU, for the program and behind tune_cuda.h.
file(GLOB cuda_sources CONFIGURE_DEPENDS tuner/gpu/cuda/*.c tuner/lookup/cuda/*.c)
add_library(tune_gpu STATIC ${cuda_sources})
target_link_libraries(tune_gpu PUBLIC tune_run deps::cudart)

add_executable(tune)
# The two archives need each other.
target_link_libraries(tune PRIVATE tune_program tune_run tune_gpu)

include(cmake/Libraries.cmake)
add_subdirectory(python)
if(SKBUILD)
  include(cmake/Wheel.cmake)
  return()
endif()
include(cmake/Install.cmake)
include(cmake/Packages.cmake)

add_library(CUDA::cudart_static ALIAS deps::cudart)
add_subdirectory(examples)
add_subdirectory(bench)

if(TUNE_HAVE_CMOCKA)
  enable_testing()
  add_subdirectory(tests)
endif()
