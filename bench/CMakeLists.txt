add_executable(bench_lookup lookup.c)
target_link_libraries(bench_lookup PRIVATE tune_core)

add_executable(launch_cost launch_cost.c)
target_link_libraries(launch_cost PRIVATE tune::cuda deps::cudart)

add_executable(cancel cancel.c)
target_link_libraries(cancel PRIVATE tune::engine Threads::Threads m)

add_library(launch_loop MODULE launch_loop.c)
target_link_libraries(launch_loop PRIVATE tune::cuda)
set_target_properties(launch_loop PROPERTIES BUILD_RPATH "$ORIGIN/..")
