find_package(OpenSSL REQUIRED)
find_library(MICROHTTPD microhttpd REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
# The CMake package of prometheus-cpp would require the pull and push libraries as well.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

find_package(TBB REQUIRED)
pkg_check_modules(YAML_CPP REQUIRED IMPORTED_TARGET yaml-cpp)

spindrift_layer(server_layer server)
add_library(spindrift_server STATIC)
# From the lowest floor up. A folder may include only the folders on the lines above its own.
spindrift_add_floors(spindrift_server
  "hash units telemetry cluster"
  "access"
  "config storage"
  "net scene"
  "http devices frame"
  "schedule ranks"
  "session"
  "surfacing"
  "rpc"
  "process"
  EXCLUDE "mpi_module|no_viewer|metered_new")
target_link_libraries(spindrift_server
  PUBLIC server_layer spindrift_engine spindrift_wire
  PRIVATE ${MICROHTTPD} ${GRPC_REFLECTION} ${PROMETHEUS_CORE} OpenSSL::SSL PkgConfig::YAML_CPP
          TBB::tbb ${CMAKE_DL_LIBS})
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
