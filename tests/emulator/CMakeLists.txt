add_library(emulator OBJECT EXCLUDE_FROM_ALL machine.cc memory.cc)
spindrift_add_folders(emulator ptx runtime)
target_link_libraries(emulator PUBLIC spindrift_engine tests_layer absl::str_format)
target_include_directories(emulator SYSTEM PUBLIC ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
# PTX's signed integers wrap. The emulator runs only on the machine that built it, so a warp's lanes
# may use this processor's widest vectors.
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/ptx.cc"
  PROPERTIES COMPILE_OPTIONS "-fwrapv;-march=native")
