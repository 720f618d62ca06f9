# A second copy of the package, whose workers have the scripted GPU and whose launches are logged.
add_library(fake_runtime OBJECT fake_runtime.c)
target_link_libraries(fake_runtime PRIVATE tune_common deps::nvrtc_headers)
tune_python_package(${CMAKE_CURRENT_BINARY_DIR} tune_fake
  fake_runtime $<TARGET_FILE:tune_gpu> tune_run)
add_dependencies(tune_fake_package tune_gpu)

set(environment TUNE_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR})
if(TUNE_SANITIZE)
  # The interpreter was not built with the sanitizers, and never frees all that it has.
  foreach(library libasan.so libstdc++.so)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=${library}
      OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(APPEND preloaded "${path} ")
  endforeach()
  list(APPEND environment "LD_PRELOAD=${preloaded}" LSAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc)
endif()

file(GLOB sources CONFIGURE_DEPENDS test_*.py)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME python_${name} COMMAND ${TUNE_PYTHON} -B -m unittest python.${name}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties(python_${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
