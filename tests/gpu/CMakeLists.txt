# These need a GPU, and exit with 77 without one. `run` starts them from a build that was copied
# to another machine, so each program looks for cmocka beside itself.
file(REAL_PATH ${TUNE_CMOCKA_LIBRARY} cmocka)
if(cmocka MATCHES "\\.so")
  configure_file(${cmocka} libcmocka.so.0 COPYONLY)
endif()

file(GLOB sources CONFIGURE_DEPENDS test_*.c test_*.py)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(source MATCHES "\\.c$")
    add_executable(gpu_${name} ${source})
    target_link_libraries(gpu_${name} PRIVATE tune_gpu deps::cmocka)
    set_target_properties(gpu_${name} PROPERTIES BUILD_RPATH "$ORIGIN")
  endif()
  add_test(NAME gpu_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${name})
  set_tests_properties(gpu_${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endforeach()

# test_launch.py runs these, which see only the public libraries.
add_executable(launch_checks launch_checks.c)
target_link_libraries(launch_checks PRIVATE tune::cuda deps::cudart deps::cmocka)
set_target_properties(launch_checks PROPERTIES BUILD_RPATH "$ORIGIN")
if(TARGET tune::cuda_static)
  add_executable(launch_checks_static launch_checks.c)
  target_link_libraries(launch_checks_static PRIVATE tune::cuda_static deps::cudart deps::cmocka)
  set_target_properties(launch_checks_static PROPERTIES BUILD_RPATH "$ORIGIN")
endif()

# test_arguments.py runs this one.
add_executable(argument_checks argument_checks.c)
target_link_libraries(argument_checks PRIVATE tune::cuda deps::cudart deps::cmocka)
set_target_properties(argument_checks PROPERTIES BUILD_RPATH "$ORIGIN")

# test_engine.py runs this one.
add_executable(engine_checks engine_checks.c)
target_link_libraries(engine_checks PRIVATE tune::engine deps::cudart deps::cmocka)
set_target_properties(engine_checks PROPERTIES BUILD_RPATH "$ORIGIN")
