# Finds what tune builds against and defines a deps::NAME target for each.
#
# `cmake -P cmake/Dependencies.cmake` only looks for the CUDA toolkit and fails without one.
# scripts/setup asks this way, so that it and the build always agree.
cmake_minimum_required(VERSION 3.20)

get_filename_component(TUNE_FETCHED_CUDA "${CMAKE_CURRENT_LIST_DIR}/../.deps/cuda" ABSOLUTE)

# Sets RESULT to the first of the folders in ARGN that holds PATTERN, or to "".
function(tune_folder_with result pattern)
  set(${result} "" PARENT_SCOPE)
  foreach(folder IN LISTS ARGN)
    file(GLOB matches "${folder}/${pattern}")
    if(matches)
      set(${result} "${folder}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# The places where a toolkit may be, best first.
function(tune_cuda_roots result)
  set(roots "")
  # scripts/setup leaves this mark when its copy is to stand in for an installed toolkit.
  if(EXISTS "${TUNE_FETCHED_CUDA}/preferred")
    list(APPEND roots "${TUNE_FETCHED_CUDA}")
  endif()
  list(APPEND roots $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  find_program(TUNE_NVCC nvcc)
  mark_as_advanced(TUNE_NVCC)
  if(TUNE_NVCC)
    file(REAL_PATH "${TUNE_NVCC}" nvcc)
    get_filename_component(root "${nvcc}/../.." ABSOLUTE)
    list(APPEND roots "${root}")
  endif()
  file(GLOB versioned /usr/local/cuda-*)
  list(SORT versioned COMPARE NATURAL ORDER DESCENDING)
  list(APPEND roots /usr/local/cuda ${versioned} /opt/cuda /usr $ENV{CONDA_PREFIX})
  set(${result} ${roots} "${TUNE_FETCHED_CUDA}" PARENT_SCOPE)
endfunction()

# Sets the TUNE_CUDA_* variables from the first complete toolkit of version 12.8 or 13.
# CMake's own FindCUDAToolkit is no use here: it wants nvcc, which tune never runs.
function(tune_find_cuda)
  if(CUDAToolkit_ROOT)
    get_filename_component(roots "${CUDAToolkit_ROOT}" ABSOLUTE)
  elseif(NOT "$ENV{CUDAToolkit_ROOT}" STREQUAL "")
    get_filename_component(roots "$ENV{CUDAToolkit_ROOT}" ABSOLUTE)
  else()
    tune_cuda_roots(roots)
  endif()
  list(REMOVE_DUPLICATES roots)

  set(rejected "")
  foreach(root IN LISTS roots)
    file(GLOB includes "${root}/targets/*/include")
    file(GLOB libraries "${root}/targets/*/lib" "${root}/lib/*-linux-gnu")
    list(PREPEND includes "${root}/include")
    list(PREPEND libraries "${root}/lib64" "${root}/lib")

    tune_folder_with(include cuda_runtime_api.h ${includes})
    if(NOT include)
      string(APPEND rejected "  ${root}: no cuda_runtime_api.h\n")
      continue()
    endif()
    file(STRINGS "${include}/cuda_runtime_api.h" line REGEX "^#define +CUDART_VERSION +[0-9]+")
    string(REGEX MATCH "[0-9]+" version "${line}")
    math(EXPR major "0${version} / 1000")
    math(EXPR minor "0${version} % 1000 / 10")
    tune_folder_with(cudart libcudart_static.a ${libraries})
    tune_folder_with(nvrtc libnvrtc.so.${major} ${libraries})

    if("${major}.${minor}" VERSION_LESS 12.8 OR major GREATER 13)
      string(APPEND rejected "  ${root}: version ${major}.${minor}\n")
    elseif(NOT cudart OR NOT EXISTS "${include}/crt/host_config.h")
      string(APPEND rejected "  ${root}: no libcudart_static.a or crt/host_config.h\n")
    elseif(NOT nvrtc OR NOT EXISTS "${include}/nvrtc.h")
      string(APPEND rejected "  ${root}: no libnvrtc.so.${major} or nvrtc.h\n")
    else()
      message(STATUS "CUDA ${major}.${minor}: ${root}")
      set(TUNE_CUDA_ROOT "${root}" PARENT_SCOPE)
      set(TUNE_CUDA_VERSION "${major}.${minor}" PARENT_SCOPE)
      set(TUNE_CUDA_MAJOR "${major}" PARENT_SCOPE)
      set(TUNE_CUDA_INCLUDE_DIR "${include}" PARENT_SCOPE)
      set(TUNE_CUDA_LIBRARY_DIR "${nvrtc}" PARENT_SCOPE)
      set(TUNE_CUDART_ARCHIVE "${cudart}/libcudart_static.a" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "No CUDA toolkit of version 12.8+ or 13 was found:\n${rejected}"
    "Run scripts/setup to fetch the parts that tune needs, or set CUDAToolkit_ROOT to a toolkit.")
endfunction()

# Defines deps::NAME if HEADER and one of the library NAMES exist. LINK is what it needs in turn.
# Otherwise it adds the Debian PACKAGE to TUNE_MISSING, unless the library is OPTIONAL.
# A static archive comes first, so that the program can be copied to a machine without the library.
function(tune_find_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIONAL" "HEADER;PACKAGE" "NAMES;SUFFIXES;LINK")
  string(TOUPPER "TUNE_${name}" prefix)
  list(TRANSFORM arg_NAMES REPLACE "(.+)" "lib\\1.a" OUTPUT_VARIABLE archives)
  find_path(${prefix}_INCLUDE_DIR ${arg_HEADER} PATH_SUFFIXES ${arg_SUFFIXES})
  find_library(${prefix}_LIBRARY NAMES ${archives} ${arg_NAMES} NAMES_PER_DIR)
  mark_as_advanced(${prefix}_INCLUDE_DIR ${prefix}_LIBRARY)

  if(NOT ${prefix}_INCLUDE_DIR OR NOT ${prefix}_LIBRARY)
    # Without a compiler CMake does not know the folders of libraries, so only a header counts.
    if(NOT arg_OPTIONAL AND (CMAKE_C_COMPILER_LOADED OR NOT ${prefix}_INCLUDE_DIR))
      set(TUNE_MISSING ${TUNE_MISSING} "${name}: ${arg_PACKAGE}" PARENT_SCOPE)
    endif()
    return()
  endif()
  if(NOT arg_OPTIONAL AND NOT ${prefix}_LIBRARY MATCHES "\\.a$")
    message(STATUS "No static ${name}: tune will need ${${prefix}_LIBRARY} wherever it runs")
  endif()
  add_library(deps::${name} UNKNOWN IMPORTED)
  set_target_properties(deps::${name} PROPERTIES
    IMPORTED_LOCATION "${${prefix}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${prefix}_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES "${arg_LINK}")
endfunction()

# Stops with one message for all of TUNE_MISSING, whose items are "WHAT: DEBIAN PACKAGES".
function(tune_report_missing)
  list(TRANSFORM TUNE_MISSING REPLACE ": .*" "" OUTPUT_VARIABLE names)
  list(TRANSFORM TUNE_MISSING REPLACE ".*: " "" OUTPUT_VARIABLE packages)
  list(JOIN names ", " names)
  list(JOIN packages " " packages)
  message(FATAL_ERROR "tune cannot be built, since these are missing:\n  ${names}\n"
    "On Debian or Ubuntu, run:\n  sudo apt-get install ${packages}\n"
    "In a checkout, scripts/setup installs them, or names them for other systems.")
endfunction()

if(NOT SKBUILD)
  tune_find_cuda()
endif()
if(CMAKE_SCRIPT_MODE_FILE)
  return()
endif()

tune_find_library(lua HEADER lua.h SUFFIXES lua5.4 lua-5.4 lua54 PACKAGE liblua5.4-dev
  NAMES lua5.4 lua-5.4 lua54 lua LINK m ${CMAKE_DL_LIBS})
if(TUNE_LUA_INCLUDE_DIR)
  file(STRINGS "${TUNE_LUA_INCLUDE_DIR}/lua.h" TUNE_LUA_IS_54 REGEX "LUA_VERSION_NUM[ \t]+504")
  if(NOT TUNE_LUA_IS_54)
    list(FILTER TUNE_MISSING EXCLUDE REGEX "^lua:")
    list(APPEND TUNE_MISSING "lua (${TUNE_LUA_INCLUDE_DIR}/lua.h is not from 5.4): liblua5.4-dev")
    unset(TUNE_LUA_INCLUDE_DIR CACHE)
    unset(TUNE_LUA_LIBRARY CACHE)
  endif()
endif()
tune_find_library(sqlite HEADER sqlite3.h PACKAGE libsqlite3-dev
  NAMES sqlite3 LINK m ${CMAKE_DL_LIBS} Threads::Threads)
tune_find_library(jansson HEADER jansson.h PACKAGE libjansson-dev NAMES jansson)
tune_find_library(xxhash HEADER xxhash.h PACKAGE libxxhash-dev NAMES xxhash)
tune_find_library(zlib HEADER zlib.h PACKAGE zlib1g-dev NAMES z)
if(TUNE_MISSING)
  tune_report_missing()
endif()

find_package(Threads REQUIRED)

add_library(deps::cudart STATIC IMPORTED)
set_target_properties(deps::cudart PROPERTIES
  IMPORTED_LOCATION "${TUNE_CUDART_ARCHIVE}"
  INTERFACE_INCLUDE_DIRECTORIES "${TUNE_CUDA_INCLUDE_DIR}"
  INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS};rt;Threads::Threads")

# NVRTC itself is loaded with dlopen. The copy in the CUDA 13 wheel has no run path, so
# libnvrtc-builtins must be loaded from TUNE_CUDA_LIBRARY_DIR too, before the first compile.
add_library(deps::nvrtc_headers INTERFACE IMPORTED)
target_include_directories(deps::nvrtc_headers INTERFACE ${TUNE_CUDA_INCLUDE_DIR})

tune_find_library(cmocka OPTIONAL HEADER cmocka.h NAMES cmocka)
if(TARGET deps::cmocka)
  set(TUNE_HAVE_CMOCKA TRUE)
else()
  set(TUNE_HAVE_CMOCKA FALSE)
endif()
