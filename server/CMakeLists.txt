find_package(OpenSSL REQUIRED)
find_library(CIVETWEB civetweb REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
# Its CMake package would ask for the pull and push libraries as well.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

find_package(TBB REQUIRED)

spindrift_layer(server_layer server)
add_library(spindrift_server STATIC
  access/gate.cc
  access/tokens.cc
  cluster/channel.cc
  cluster/cluster.cc
  cluster/crew.cc
  cluster/follower.cc
  http/exchange.cc
  http/grpc_web.cc
  http/http_server.cc
  http/json_messages.cc
  http/request_guard.cc
  http/tls_front.cc
  metrics/log.cc
  metrics/metrics.cc
  metrics/trace.cc
  preview/action.cc
  preview/previews.cc
  preview/stage.cc
  process/crash_note.cc
  process/flags.cc
  process/listener.cc
  process/server.cc
  process/settings.cc
  rpc/call.cc
  rpc/cursors.cc
  rpc/preview_cursor.cc
  rpc/service.cc
  scene/asset_files.cc
  scene/collider_edits.cc
  scene/compile_arrival.cc
  scene/compile_assembly.cc
  scene/compile_copies.cc
  scene/compile_effects.cc
  scene/compile_emitter.cc
  scene/compile_joints.cc
  scene/compile_material.cc
  scene/compile_mesh.cc
  scene/compile_ragdoll.cc
  scene/compile_rigid.cc
  scene/compile_rigid_rules.cc
  scene/compile_scene.cc
  scene/compile_shape.cc
  scene/compile_solver.cc
  scene/compile_structure.cc
  scene/compile_whitewater.cc
  scene/load_asset.cc
  scene/load_skeleton.cc
  scene/scene_index.cc
  scene/scene_reader.cc
  scene/scene_size.cc
  scene/take.cc
  scene/take_export.cc
  schedule/compile_meter.cc
  schedule/scheduler.cc
  schedule/turnstile.cc
  session/capture.cc
  session/contact_chunks.cc
  session/device_check.cc
  session/device_roster.cc
  session/first_state.cc
  session/frame_maker.cc
  session/kernel_watch.cc
  session/load_report.cc
  session/particle_chunks.cc
  session/particle_rows.cc
  session/query.cc
  session/rigid_shards.cc
  session/saved_states.cc
  session/session.cc
  session/session_plan.cc
  session/session_table.cc
  session/session_threads.cc
  session/session_upkeep.cc
  session/snapshot.cc
  session/stored_particles.cc
  session/surface_chunks.cc
  storage/asset_store.cc
  storage/disk_budget.cc
  storage/frame_log.cc
  storage/journal.cc
  storage/session_folder.cc
  surfacing/mesh_particles.cc
  surfacing/surfacing_order.cc)
target_link_libraries(spindrift_server
  PUBLIC server_layer spindrift_engine spindrift_wire
  PRIVATE ${CIVETWEB} ${GRPC_REFLECTION} ${PROMETHEUS_CORE} OpenSSL::SSL TBB::tbb ${CMAKE_DL_LIBS})
if(TARGET viewer_bundle)
  target_sources(spindrift_server PRIVATE "${SPINDRIFT_VIEWER_SOURCE}")
  add_dependencies(spindrift_server viewer_bundle)
else()
  target_sources(spindrift_server PRIVATE http/no_viewer.cc)
endif()

add_executable(spindrift-server main.cc process/metered_new.cc)
target_link_libraries(spindrift-server PRIVATE spindrift_server)
install(TARGETS spindrift-server)

option(SPINDRIFT_MPI "Build the module that lets a server span ranks, where MPI is found" ON)
if(SPINDRIFT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(SPINDRIFT_MPI AND MPI_CXX_FOUND)
  add_library(spindrift-mpi MODULE cluster/mpi_module.cc)
  target_link_libraries(spindrift-mpi PRIVATE server_layer MPI::MPI_CXX)
  set_target_properties(spindrift-mpi PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/spindrift")
  add_dependencies(spindrift-server spindrift-mpi)
  install(TARGETS spindrift-mpi DESTINATION lib/spindrift)
  message(STATUS "MPI: ON")
else()
  message(STATUS "MPI: OFF")
endif()
