find_package(TBB REQUIRED)
pkg_check_modules(QHULL REQUIRED IMPORTED_TARGET qhull_r)

spindrift_layer(gpu_layer gpu)

add_library(spindrift_engine STATIC)
spindrift_add_folders(spindrift_engine bodies cloth collider device effects expression fluid geometry model
  neighbors particles partition quads rigid simulation solid surfacing whitewater
  EXCLUDE "kernels[.]cc$|^device/cuda/")
target_link_libraries(spindrift_engine
  PUBLIC gpu_layer absl::status absl::statusor absl::strings absl::str_format absl::function_ref
         absl::inlined_vector
  PRIVATE absl::flat_hash_map absl::synchronization PkgConfig::QHULL TBB::tbb Threads::Threads)

spindrift_add_kernels(spindrift_engine USES gpu_layer SOURCES
  bodies/kernels.cc
  cloth/kernels.cc
  collider/kernels.cc
  contact/kernels.cc
  effects/kernels.cc
  effects/touch_kernels.cc
  fluid/collision_kernels.cc
  fluid/kernels.cc
  fluid/optional_kernels.cc
  neighbors/kernels.cc
  particles/kernels.cc
  partition/kernels.cc
  quads/kernels.cc
  rigid/collide_kernels.cc
  rigid/kernels.cc
  rigid/solver_kernels.cc
  solid/kernels.cc
  solid/substep_kernels.cc
  surfacing/kernels.cc
  whitewater/kernels.cc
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
