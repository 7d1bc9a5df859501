find_package(TBB REQUIRED)
pkg_check_modules(QHULL REQUIRED IMPORTED_TARGET qhull_r)

spindrift_layer(gpu_layer gpu)

add_library(spindrift_engine STATIC
  bodies/clusters.cc
  bodies/voxelise.cc
  cloth/balloons.cc
  cloth/links.cc
  cloth/weave.cc
  collider/collider.cc
  collider/device_colliders.cc
  device/cpu/cpu_device.cc
  device/cpu/run_sort.cc
  device/cpu/thread_pool.cc
  device/device.cc
  device/hardware.cc
  device/interrupt.cc
  device/memory_cap.cc
  device/strict/strict_device.cc
  device/strict/strict_memory.cc
  effects/births.cc
  effects/effects.cc
  effects/emitter.cc
  effects/flock.cc
  effects/plain_set.cc
  effects/source.cc
  expression/builtins.cc
  expression/compiler.cc
  expression/graph.cc
  fluid/compressible.cc
  fluid/dfsph.cc
  fluid/liquid_solver.cc
  fluid/pressure_solve.cc
  geometry/baked_field.cc
  geometry/aabb_tree.cc
  geometry/convex/decomposition.cc
  geometry/convex/hull.cc
  geometry/deformation.cc
  geometry/mesh.cc
  geometry/motion.cc
  geometry/remesh.cc
  geometry/sampled/displaced.cc
  geometry/sampled/image_surfaces.cc
  geometry/sampled/level_set.cc
  geometry/sampled/sample_array.cc
  geometry/shape.cc
  geometry/shells.cc
  model/seed_region.cc
  model/seeding.cc
  model/state.cc
  neighbors/cell_sort.cc
  neighbors/neighbor_lists.cc
  particles/download.cc
  particles/particle_set.cc
  partition/cuts.cc
  partition/partitioned_set.cc
  partition/team.cc
  partition/transport.cc
  quads/quads.cc
  rigid/body_set.cc
  rigid/broad_phase.cc
  rigid/constraints.cc
  rigid/coupling.cc
  rigid/drives.cc
  rigid/form.cc
  rigid/graph.cc
  rigid/layout.cc
  rigid/posing.cc
  rigid/queries.cc
  rigid/rigid_bodies.cc
  rigid/rigid_model.cc
  rigid/skeleton.cc
  simulation/inspector.cc
  simulation/opening.cc
  simulation/simulation.cc
  simulation/snapshot.cc
  simulation/step.cc
  simulation/step_size.cc
  solid/home.cc
  solid/layout.cc
  solid/pieces.cc
  solid/solids.cc
  solid/structure.cc
  solid/substep_size.cc
  solid/surfaces.cc
  surfacing/cube_table.cc
  surfacing/surfacer.cc
  whitewater/whitewater.cc)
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
