add_executable(preview_bench EXCLUDE_FROM_ALL preview_bench.cc ../harness/http.cc)
target_link_libraries(preview_bench PRIVATE spindrift_client tests_layer absl::time)
add_dependencies(preview_bench spindrift-server)
