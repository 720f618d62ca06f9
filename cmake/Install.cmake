# What `cmake --install` copies. Nothing in it names the prefix, so the result can be moved.
include(CMakePackageConfigHelpers)

string(COMPARE EQUAL "${TUNE_CUDA_ROOT}" "${TUNE_FETCHED_CUDA}" cuda_is_in_checkout)
option(TUNE_INSTALL_NVRTC "Install NVRTC and the CUDA headers along with tune"
  ${cuda_is_in_checkout})

set(data ${CMAKE_INSTALL_DATADIR}/tune)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tune)

install(TARGETS tune)
install(TARGETS tune_shared tune_static tune_cuda_shared tune_cuda_static
  tune_engine_shared tune_engine_static EXPORT tune_targets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY tuner/include/ TYPE INCLUDE)

configure_file(docs/tune.1.in tune.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tune.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN *.in EXCLUDE)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY examples DESTINATION ${data} USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)
install(FILES lua/types.lua DESTINATION ${data}/lua)

# For find_package(tune). The API only grows, so any later version of this major one will do.
install(EXPORT tune_targets NAMESPACE tune:: FILE tune-config.cmake DESTINATION ${package})
write_basic_package_version_file(tune-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tune-config-version.cmake DESTINATION ${package})

function(tune_install_pkg_config name description requires)
  file(RELATIVE_PATH includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(JOIN TUNE_SYSTEM_LIBRARIES " " system_libraries)
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
tune_install_pkg_config(tune "Look up the best configuration of a CUDA kernel" "")
tune_install_pkg_config(tune_cuda "Launch the best configuration of a CUDA kernel"
  "tune = ${PROJECT_VERSION}")
tune_install_pkg_config(tune_engine "Tune a CUDA kernel from inside a program"
  "tune = ${PROJECT_VERSION}")

# Laid out like a toolkit, since the headers are looked for beside NVRTC. The run paths lead there.
if(TUNE_INSTALL_NVRTC)
  set(toolkit ${CMAKE_INSTALL_LIBDIR}/tune)
  foreach(name libnvrtc.so.${TUNE_CUDA_MAJOR} libnvrtc-builtins.so.${TUNE_CUDA_VERSION})
    file(REAL_PATH ${TUNE_CUDA_LIBRARY_DIR}/${name} library)
    install(FILES ${library} DESTINATION ${toolkit}/lib RENAME ${name})
  endforeach()
  file(REAL_PATH ${TUNE_CUDA_INCLUDE_DIR} headers)
  if(headers STREQUAL /usr/include)
    message(FATAL_ERROR "TUNE_INSTALL_NVRTC needs a toolkit with a folder of its own, not /usr.")
  endif()
  install(DIRECTORY ${headers}/ DESTINATION ${toolkit}/include)

  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(tune PROPERTIES
    INSTALL_RPATH $ORIGIN/${libraries}/tune/lib BUILD_WITH_INSTALL_RPATH ON)
  set_property(TARGET tune_cuda_shared tune_engine_shared APPEND PROPERTY
    INSTALL_RPATH $ORIGIN/tune/lib)
endif()

set(TUNE_NOTICE_DIR ${CMAKE_INSTALL_DOCDIR}/licenses)
include(cmake/Notices.cmake)
string(REPLACE . - cuda_suffix ${TUNE_CUDA_VERSION})
tune_install_notice(cuda ${TUNE_CUDA_ROOT}/EULA.txt ${TUNE_CUDA_ROOT}/LICENSE
  ${TUNE_CUDA_ROOT}/dist-info/nvidia_cuda_runtime*/licenses/*
  ${debian}/cuda-cudart-dev-${cuda_suffix}/copyright ${debian}/nvidia-cuda-dev/copyright)

# Last of all: packaging would otherwise replace the manifest of a real installation.
install(CODE [[
  if("$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" MATCHES "/_CPack_Packages/")
    return()
  endif()
]])
