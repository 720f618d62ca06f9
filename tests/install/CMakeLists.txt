# These use tune as an outsider would: from its packages, in a temporary folder.
set(environment TUNE_BUILD=${PROJECT_BINARY_DIR} CC=${CMAKE_C_COMPILER} CXX=${TUNE_HOST_CXX}
  CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND} TUNE_LIBDIR=${CMAKE_INSTALL_LIBDIR})
foreach(name CUDA_ROOT CUDA_INCLUDE_DIR CUDART_ARCHIVE
             LUA_INCLUDE_DIR LUA_LIBRARY SQLITE_INCLUDE_DIR SQLITE_LIBRARY)
  list(APPEND environment TUNE_${name}=${TUNE_${name}})
endforeach()

foreach(name manual packages released)
  add_test(NAME install_${name} COMMAND ${Python3_EXECUTABLE} -B -m unittest install.test_${name}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties(install_${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()

if(TARGET tune_python)
  add_test(NAME install_wheel COMMAND ${TUNE_PYTHON} -B -m unittest install.test_wheel
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  # It is the longest, so it starts first.
  set_tests_properties(install_wheel PROPERTIES ENVIRONMENT CC=${CMAKE_C_COMPILER} COST 1000)
endif()

# The tests build this one themselves. It is here so that the linters know how.
add_library(install_host OBJECT EXCLUDE_FROM_ALL host.c)
target_link_libraries(install_host PRIVATE tune::tune deps::lua deps::sqlite)
