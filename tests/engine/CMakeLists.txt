# These see only the public libraries, and start the scripted GPU as their workers.
file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(engine_${name} ${source})
  target_link_libraries(engine_${name} PRIVATE tune::engine deps::cmocka deps::sqlite Threads::Threads)
  target_compile_definitions(engine_${name} PRIVATE TUNE_FAKE="$<TARGET_FILE:tune_fake>"
    CACHE_DIR="${PROJECT_BINARY_DIR}/tests/cache")
  add_dependencies(engine_${name} tune_fake)
  add_test(NAME engine_${name} COMMAND engine_${name})
endforeach()
# Blocks in a thread's cache count as in use, which would blur the test for leaks.
set_tests_properties(engine_test_threads PROPERTIES
  ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
