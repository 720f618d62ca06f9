add_executable(bench_lookup lookup.c)
target_link_libraries(bench_lookup PRIVATE tune_core)

add_executable(launch_cost launch_cost.c)
target_link_libraries(launch_cost PRIVATE tune::cuda deps::cudart)

add_executable(cancel cancel.c)
target_link_libraries(cancel PRIVATE tune::engine Threads::Threads m)
