# What the wheel holds besides the Python files. The prefix is the package's own folder.
set(libraries tune_shared tune_cuda_shared tune_engine_shared)
add_custom_target(wheel_contents)
add_dependencies(wheel_contents tune tune_package ${libraries})

install(TARGETS tune)
install(TARGETS tune_package DESTINATION .)
install(DIRECTORY tuner/include/ TYPE INCLUDE)

# A wheel cannot hold links. So each library is one file, with the name that programs load, and a
# linker script leads -lNAME to it.
set_target_properties(${libraries} PROPERTIES VERSION 0)
install(TARGETS ${libraries} LIBRARY NAMELINK_SKIP)
foreach(library IN LISTS libraries)
  set(script ${PROJECT_BINARY_DIR}/scripts/$<TARGET_LINKER_FILE_NAME:${library}>)
  file(GENERATE OUTPUT ${script} CONTENT "INPUT($<TARGET_SONAME_FILE_NAME:${library}>)\n")
  install(FILES ${script} TYPE LIB)
endforeach()

set(TUNE_NOTICE_DIR licenses)
include(cmake/Notices.cmake)
tune_install_notice(cuda ${cudart}/../../../nvidia_cuda_runtime_cu12-*/licenses/*)
tune_install_notice(dlpack ${dlpack_headers}/../../apache_tvm_ffi-*/licenses/LICENSE)
