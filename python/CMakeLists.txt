# The Python package, as BUILD/python/tune_cuda. Run it with TUNE_PYTHON.
if(TUNE_PYTHON_MISSING)
  if(TUNE_REQUIRE_PYTHON)
    message(FATAL_ERROR
      "The Python package needs ${TUNE_PYTHON_MISSING}. Run scripts/setup --tests.")
  endif()
  message(STATUS "Skipping the Python package, which needs ${TUNE_PYTHON_MISSING}")
  return()
endif()

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(tune_python OBJECT ${native_sources})
target_compile_definitions(tune_python PUBLIC Py_LIMITED_API=0x030A0000)
target_link_libraries(tune_python PUBLIC tune_tools deps::python deps::nvrtc_headers)

# Links the Python files into PACKAGE, so that an edit needs no build.
function(tune_link_python_files package)
  set(source ${PROJECT_SOURCE_DIR}/python/tune_cuda)
  if(EXISTS ${package}/_toolkit.py AND NOT IS_SYMLINK ${package}/_toolkit.py)
    return() # These are the sources themselves: the build is in the source folder.
  endif()
  foreach(pattern *.py *.pyi py.typed)
    file(GLOB old ${package}/${pattern})
    if(old)
      file(REMOVE ${old})
    endif()
    file(GLOB names CONFIGURE_DEPENDS RELATIVE ${source} ${source}/${pattern})
    foreach(name IN LISTS names)
      file(CREATE_LINK ${source}/${name} ${package}/${name} SYMBOLIC)
    endforeach()
  endforeach()
  file(CREATE_LINK ${source}/kernel_tuner ${package}/kernel_tuner SYMBOLIC)
endfunction()

# Makes the package FOLDER/tune_cuda, so FOLDER is what goes on PYTHONPATH. Its bin/tune is the
# target PROGRAM, and its extension is linked with the libraries in ARGN, which must supply what
# tune_gpu does. The target PROGRAM_package builds all of it.
function(tune_python_package folder program)
  set(package ${folder}/tune_cuda)
  set(module ${program}_package)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/python_exports.map)
  file(MAKE_DIRECTORY ${package}/bin)
  tune_link_python_files(${package})

  add_library(${module} MODULE)
  set_target_properties(${module} PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports})
  target_link_libraries(${module} PRIVATE tune_python tune_streams ${ARGN})
  target_link_options(${module} PRIVATE ${wrap_streams}
    -Wl,--version-script=${exports} -Wl,-Bsymbolic-functions -Wl,--gc-sections)
  add_dependencies(${module} ${program})
  add_custom_command(TARGET ${module} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:${program}> ${package}/bin/tune
    VERBATIM)
endfunction()

tune_python_package(${CMAKE_CURRENT_BINARY_DIR} tune tune_run tune_gpu)
