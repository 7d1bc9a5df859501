add_library(emulator OBJECT EXCLUDE_FROM_ALL
  machine.cc
  memory.cc
  ptx/access.cc
  ptx/arithmetic.cc
  ptx/module.cc
  ptx/warp.cc
  runtime/allocation.cc
  runtime/devices.cc
  runtime/launches.cc
  runtime/primitives.cc
  runtime/streams.cc)
target_link_libraries(emulator PUBLIC spindrift_engine tests_layer absl::str_format)
target_include_directories(emulator SYSTEM PUBLIC ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
# It runs only where it is built, and a warp's lanes suit this processor's widest vectors.
set_source_files_properties(ptx/arithmetic.cc PROPERTIES COMPILE_OPTIONS "-fwrapv;-march=native")
