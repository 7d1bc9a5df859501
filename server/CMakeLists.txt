find_library(CIVETWEB civetweb REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
# Its CMake package would ask for the pull and push libraries as well.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

spindrift_layer(server_layer server)
add_library(spindrift_server STATIC
  http/http_server.cc
  metrics/metrics.cc
  process/server.cc
  process/settings.cc
  rpc/cursors.cc
  rpc/service.cc
  scene/compile_scene.cc
  scene/compile_shape.cc
  scene/scene_size.cc
  session/device_roster.cc
  session/particle_chunks.cc
  session/session.cc
  session/session_table.cc
  session/snapshot.cc
  storage/asset_store.cc
  storage/frame_log.cc
  storage/work_folder.cc)
target_link_libraries(spindrift_server
  PUBLIC server_layer spindrift_engine spindrift_wire
  PRIVATE ${CIVETWEB} ${GRPC_REFLECTION} ${PROMETHEUS_CORE})

add_executable(spindrift-server main.cc)
target_link_libraries(spindrift-server PRIVATE spindrift_server)
install(TARGETS spindrift-server)
