# `run` links these to libFuzzer. In any other build they only go through their seeds, as tests.
option(TUNE_FUZZ "Link the fuzz targets to libFuzzer, as tests/fuzz/run does" OFF)

add_custom_target(fuzzers)
foreach(name size recording result_file npy source init)
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE tune_common)
  add_dependencies(fuzzers fuzz_${name})
  if(TUNE_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE seeds.c)
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    add_test(NAME fuzz_seeds_${name} COMMAND fuzz_${name} ${seeds})
  endif()
endforeach()
# The program's own objects: a source in two targets would be compiled, and linted, twice.
target_sources(fuzz_init PRIVATE
  "$<FILTER:$<TARGET_OBJECTS:tune_program>,INCLUDE,/cli/init_[a-z_]+\\.c\\.o$>")
