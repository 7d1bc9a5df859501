find_package(TBB REQUIRED)
pkg_check_modules(QHULL REQUIRED IMPORTED_TARGET qhull_r)

spindrift_layer(gpu_layer gpu)

add_library(spindrift_engine STATIC)
# From the lowest floor up. A folder may include only the folders on the lines above its own.
spindrift_add_floors(spindrift_engine
  "math"
  "device"
  "particles geometry"
  "neighbors expression surfacing"
  "partition"
  "model"
  "collider"
  "contact grid"
  "sph flip deformable rigid effects"
  "coupling"
  "simulation"
  EXCLUDE "kernels[.]cc$|^device/cuda/")
target_link_libraries(spindrift_engine
  PUBLIC gpu_layer absl::status absl::statusor absl::strings absl::str_format absl::function_ref
         absl::inlined_vector
  PRIVATE absl::flat_hash_map absl::synchronization PkgConfig::QHULL TBB::tbb Threads::Threads)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *kernels.cc)
spindrift_add_kernels(spindrift_engine USES gpu_layer SOURCES ${kernels}
  CUDA_SOURCES device/cuda/copy_kernels.cu device/cuda/primitives.cu)

if(SPINDRIFT_WITH_CUDA)
  # Not on the layer, so that the cpu's kernels are the same objects with and without CUDA.
  target_compile_definitions(spindrift_engine PUBLIC SPINDRIFT_WITH_CUDA)
  target_sources(spindrift_engine PRIVATE device/cuda/batcher.cc device/cuda/cuda_device.cc
    device/cuda/graph_cache.cc device/cuda/runtime.cc device/cuda/stream.cc)
  target_include_directories(spindrift_engine SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
else()
  target_sources(spindrift_engine PRIVATE device/cuda/no_cuda.cc)
endif()
