add_executable(effects_bench EXCLUDE_FROM_ALL effects_bench.cc)
add_executable(preview_bench EXCLUDE_FROM_ALL preview_bench.cc ../harness/http.cc)
add_executable(service_bench EXCLUDE_FROM_ALL service_bench.cc ../harness/http.cc)
foreach(target effects_bench preview_bench service_bench)
  target_compile_definitions(${target} PRIVATE SPINDRIFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE spindrift_client gpu_layer tests_layer absl::time)
  add_dependencies(${target} spindrift-server)
endforeach()

pkg_check_modules(BULLET IMPORTED_TARGET bullet)
if(BULLET_FOUND)
  add_executable(bullet_bench EXCLUDE_FROM_ALL bullet_bench.cc)
  target_link_libraries(bullet_bench PRIVATE PkgConfig::BULLET)
endif()

add_executable(step_bench EXCLUDE_FROM_ALL step_bench.cc)
target_link_libraries(step_bench PRIVATE spindrift_client spindrift_server tests_layer)

add_executable(gpu_probe EXCLUDE_FROM_ALL gpu_probe.cc)
target_link_libraries(gpu_probe PRIVATE spindrift_client spindrift_server tests_layer)
if(SPINDRIFT_WITH_CUDA)
  spindrift_relink(gpu_probe)
  add_executable(emulated_bench EXCLUDE_FROM_ALL emulated_bench.cc)
  target_link_libraries(emulated_bench PRIVATE emulator spindrift_client spindrift_server)
endif()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  find_package(TBB REQUIRED)
  get_target_property(kernel_sources spindrift_engine_Strict SOURCES)
  add_library(counting_kernels OBJECT EXCLUDE_FROM_ALL ${kernel_sources})
  target_link_libraries(counting_kernels PRIVATE gpu_layer)
  target_compile_definitions(counting_kernels
    PRIVATE SPINDRIFT_TARGET=kStrict SPINDRIFT_CHECK_ACCESS SPINDRIFT_COUNT)
  target_compile_options(counting_kernels PRIVATE -O1 -include "${CMAKE_CURRENT_SOURCE_DIR}/kernels/counted.h")
  set_target_properties(counting_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  add_executable(kernel_bench EXCLUDE_FROM_ALL kernels/kernel_bench.cc kernels/tally_work.cc)
  spindrift_add_kernels(kernel_bench USES gpu_layer tests_layer SOURCES kernels/kernels.cc)
  target_link_libraries(kernel_bench PRIVATE counting_kernels spindrift_client spindrift_server
    tests_layer absl::flat_hash_set benchmark::benchmark TBB::tbb ${CMAKE_DL_LIBS})
  # It finds a kernel's counting copy by name.
  set_target_properties(kernel_bench PROPERTIES ENABLE_EXPORTS ON)
endif()
