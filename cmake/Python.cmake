# Sets TUNE_PYTHON and defines deps::python, which has Python.h and dlpack/dlpack.h. Without them,
# TUNE_PYTHON_MISSING says what is lacking.
#
# The interpreter is asked directly. FindPython would keep its first choice in the cache, and miss
# the environment that scripts/setup makes later.
if(SKBUILD)
  set(TUNE_PYTHON ${Python_EXECUTABLE})
elseif(NOT TUNE_PYTHON)
  set(TUNE_PYTHON ${PROJECT_SOURCE_DIR}/.deps/venv/bin/python)
  if(NOT EXISTS ${TUNE_PYTHON})
    set(TUNE_PYTHON python3)
  endif()
endif()

# Sets RESULT to what CODE prints, or to "" if it fails.
function(tune_ask_python result code)
  execute_process(COMMAND ${TUNE_PYTHON} -c "${code}"
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "${answer}" PARENT_SCOPE)
endfunction()

tune_ask_python(python_headers [[
import sys, sysconfig
if sys.version_info >= (3, 10):
    print(sysconfig.get_path("include"))
]])
# Debian's dlpack.h is older than 1.2, which added the exchange of tensors without Python calls.
tune_ask_python(dlpack_headers [[
import importlib.util
print(importlib.util.find_spec("tvm_ffi").submodule_search_locations[0] + "/include")
]])

set(TUNE_PYTHON_MISSING "")
if(NOT EXISTS "${python_headers}/Python.h")
  set(TUNE_PYTHON_MISSING "the headers of Python 3.10 or later")
elseif(NOT EXISTS "${dlpack_headers}/dlpack/dlpack.h")
  set(TUNE_PYTHON_MISSING "dlpack.h from the apache-tvm-ffi wheel")
else()
  add_library(deps::python INTERFACE IMPORTED)
  target_include_directories(deps::python INTERFACE ${python_headers} ${dlpack_headers})
endif()
