# The public libraries. Each holds what it needs of tune and of its dependencies, and shows only
# tune_*, so that a program's own Lua, SQLite or CUDA runtime never meets ours.

add_library(tune_streams OBJECT cmake/streams.c)
set(wrap_streams -Wl,--wrap=stdin,--wrap=stdout,--wrap=stderr)

# For each library: its own objects, then the archives that it takes the rest from. The archives
# come without what they depend on, so libtune_cuda cannot gain a second lookup, Lua or SQLite.
set(tune_objects $<TARGET_OBJECTS:tune_core> $<TARGET_OBJECTS:tune_streams>)
set(tune_archives tune_common deps::lua deps::sqlite deps::jansson deps::xxhash deps::zlib)
set(tune_cuda_objects $<FILTER:$<TARGET_OBJECTS:tune_gpu>,INCLUDE,/tuner/lookup/cuda/>)
set(tune_cuda_archives tune_gpu tune_common deps::xxhash deps::cudart)
# A run says what lookups will give, so it has their rules, but not the files that define tune.h.
set(tune_engine_objects $<FILTER:$<TARGET_OBJECTS:tune_run>,INCLUDE,/tune_engine\\.c>
  "$<FILTER:$<TARGET_OBJECTS:tune_core>,EXCLUDE,/(lookup|answer|answer_cache)\\.c>"
  $<TARGET_OBJECTS:tune_streams>)
set(tune_engine_archives tune_run ${tune_archives})

set(TUNE_SYSTEM_LIBRARIES -lm -ldl -lrt -lpthread)

function(tune_public_library target name file)
  add_library(tune::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME ${file} LINKER_LANGUAGE C)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tuner/include>)
endfunction()

# libFILE.so, as tune::NAME.
function(tune_shared_library target name file)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  add_library(${target} SHARED ${${file}_objects})
  tune_public_library(${target} ${name} ${file})
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
  list(TRANSFORM ${file}_archives REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE archives)
  target_link_libraries(${target} PRIVATE ${archives} ${TUNE_SYSTEM_LIBRARIES})
  add_dependencies(${target} ${${file}_archives})
  target_link_options(${target} PRIVATE ${wrap_streams}
    -Wl,--version-script=${exports} -Wl,-Bsymbolic-functions -Wl,--gc-sections)
  # Clang leaves a sanitizer's runtime to the executable.
  if(NOT sanitizers)
    target_link_options(${target} PRIVATE -Wl,--no-undefined)
  endif()
endfunction()

# libFILE.a, as tune::NAME. It holds one object, in which all but tune_* has been made local.
# A dependency that the system has only as a shared library is added to TUNE_SYSTEM_LIBRARIES.
function(tune_static_library target name file)
  set(archives "")
  foreach(archive IN LISTS ${file}_archives)
    set(location .a)
    if(archive MATCHES "^deps::")
      get_target_property(location ${archive} IMPORTED_LOCATION)
    endif()
    if(location MATCHES "\\.a$")
      list(APPEND archives $<TARGET_FILE:${archive}>)
    elseif(NOT location IN_LIST TUNE_SYSTEM_LIBRARIES)
      list(PREPEND TUNE_SYSTEM_LIBRARIES ${location})
    endif()
  endforeach()
  set(TUNE_SYSTEM_LIBRARIES ${TUNE_SYSTEM_LIBRARIES} PARENT_SCOPE)

  # Section groups are dissolved, or the final link would drop cudart's for the program's own.
  # Link-time optimisation must end here: objcopy cannot hide what is not yet machine code.
  add_custom_command(OUTPUT ${file}.o
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${wrap_streams} -Wl,--force-group-allocation
            $<$<STREQUAL:${CMAKE_C_COMPILER_ID},GNU>:-flinker-output=nolto-rel>
            -o ${file}.whole.o "${${file}_objects}" ${archives}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=tune_* ${file}.whole.o ${file}.o
    COMMAND ${CMAKE_COMMAND} -E rm ${file}.whole.o
    DEPENDS ${${file}_objects} ${archives}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${target} STATIC ${PROJECT_BINARY_DIR}/${file}.o)
  tune_public_library(${target} ${name} ${file})
  target_link_libraries(${target} INTERFACE ${TUNE_SYSTEM_LIBRARIES})
endfunction()

tune_shared_library(tune_shared tune tune)
tune_static_library(tune_static tune_static tune)
add_dependencies(tune_shared tune_core tune_streams)
add_dependencies(tune_static tune_core tune_streams)

tune_shared_library(tune_cuda_shared cuda tune_cuda)
tune_static_library(tune_cuda_static cuda_static tune_cuda)
target_link_libraries(tune_cuda_shared PUBLIC tune_shared)
target_link_libraries(tune_cuda_static INTERFACE tune_static)
set_target_properties(tune_cuda_shared PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

tune_shared_library(tune_engine_shared engine tune_engine)
tune_static_library(tune_engine_static engine_static tune_engine)
add_dependencies(tune_engine_shared tune_core tune_streams)
add_dependencies(tune_engine_static tune_core tune_streams)
target_link_libraries(tune_engine_shared PUBLIC tune_shared)
target_link_libraries(tune_engine_static INTERFACE tune_static)
set_target_properties(tune_engine_shared PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
