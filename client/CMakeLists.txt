pkg_check_modules(ASSIMP REQUIRED IMPORTED_TARGET assimp)
pkg_check_modules(YAML_CPP REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(OPENEXR REQUIRED IMPORTED_TARGET OpenEXR)
pkg_check_modules(STB REQUIRED IMPORTED_TARGET stb)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(glm REQUIRED)

spindrift_layer(client_layer client)
add_library(spindrift_client STATIC
  cache/between.cc
  cache/bgeo_cache.cc
  cache/bytes.cc
  cache/cache_index.cc
  cache/cache_names.cc
  cache/cache_writer.cc
  cache/cloud.cc
  cache/index_seal.cc
  cache/format.cc
  cache/frame_ledger.cc
  cache/maya_cache.cc
  cache/obj_cache.cc
  cache/origin.cc
  cache/ply_cache.cc
  cache/prt_cache.cc
  cache/space.cc
  cache/terms.cc
  cache/unsealed_index.cc
  cache/usd_cache.cc
  cache/usd_tools.cc
  cache/vdb_cache.cc
  cache/volume.cc
  cache/vtk_cache.cc
  job/capture_file.cc
  job/checkpoint_folder.cc
  job/convert.cc
  job/convert_input.cc
  job/delivery.cc
  job/fetch.cc
  job/job.cc
  job/mesh_caches.cc
  job/output_notes.cc
  job/stats.cc
  job/submission.cc
  job/take_folder.cc
  mesh/assimp_reader.cc
  mesh/assimp_scene.cc
  mesh/clip.cc
  mesh/mesh_file.cc
  mesh/mesh_keys.cc
  mesh/obj_reader.cc
  mesh/particle_file.cc
  mesh/ply_reader.cc
  mesh/skeleton_file.cc
  mesh/stl_reader.cc
  mesh/triangulate.cc
  mesh/usd_reader.cc
  output/destinations.cc
  output/file_content.cc
  output/file_pattern.cc
  output/frame_cloud.cc
  output/frame_list.cc
  output/json.cc
  output/output_plan.cc
  output/outputs.cc
  output/run_origins.cc
  output/surface_plan.cc
  playblast/camera.cc
  playblast/caption.cc
  playblast/movie.cc
  playblast/picture.cc
  playblast/playblast.cc
  rpc/call_watch.cc
  rpc/channel.cc
  rpc/client.cc
  rpc/connection.cc
  rpc/private_server.cc
  rpc/streams.cc
  samples/grid_readers.cc
  samples/image_readers.cc
  samples/sample_file.cc
  scale/findings.cc
  scale/plot.cc
  scale/report.cc
  scale/study.cc
  scale/trial.cc
  scene/assets.cc
  scene/binding.cc
  scene/overrides.cc
  scene/scene_file.cc
  scene/tree.cc
  text/decoding.cc)
target_link_libraries(spindrift_client
  PUBLIC client_layer spindrift_wire glm::glm
  PRIVATE PNG::PNG PkgConfig::ASSIMP PkgConfig::OPENEXR PkgConfig::STB PkgConfig::XXHASH
          PkgConfig::YAML_CPP ZLIB::ZLIB)

file(READ python/spindrift/usd.py usd_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python/spindrift/usd.py)
configure_file(mesh/usd_script.h.in "${PROJECT_BINARY_DIR}/generated/usd_script.h" @ONLY)

add_library(spindrift_commands STATIC
  cli/check_command.cc
  cli/console.cc
  cli/convert_command.cc
  cli/export_command.cc
  cli/progress_display.cc
  cli/read_scene_command.cc
  cli/replay_command.cc
  cli/run_command.cc
  cli/scale_command.cc
  cli/selftest_command.cc
  cli/session_commands.cc
  cli/session_report.cc)
target_link_libraries(spindrift_commands PUBLIC spindrift_client absl::time)

add_executable(spindrift cli/flags.cc cli/main.cc)
target_link_libraries(spindrift PRIVATE spindrift_commands)
install(TARGETS spindrift)
