# Sets SPINDRIFT_VIEWER_SOURCE to the C++ file that holds the viewer.
option(SPINDRIFT_VIEWER "Build the browser viewer where npm is found" ON)
find_program(NPM npm)
if(NOT SPINDRIFT_VIEWER OR NOT NPM)
  message(STATUS "Viewer: OFF")
  return()
endif()
message(STATUS "Viewer: ON")

set(root "${PROJECT_SOURCE_DIR}")
set(packages "${root}/node_modules/.package-lock.json")
add_custom_command(
  OUTPUT "${packages}"
  COMMAND "${NPM}" ci --include=dev --loglevel=error
  DEPENDS "${root}/package-lock.json"
  WORKING_DIRECTORY "${root}"
  COMMENT "Installing the viewer's packages from npm")

file(GLOB definitions CONFIGURE_DEPENDS "${root}/proto/spindrift/v1/*.proto")
set(types "${CMAKE_CURRENT_SOURCE_DIR}/generated/spindrift/v1/service_pb.ts")
add_custom_command(
  OUTPUT "${types}"
  COMMAND "${NPM}" run --silent generate
  DEPENDS "${packages}" ${definitions}
  WORKING_DIRECTORY "${root}"
  COMMENT "Generating TypeScript for spindrift.v1")
add_custom_target(viewer_types DEPENDS "${types}")

file(GLOB_RECURSE inputs CONFIGURE_DEPENDS src/* style/* "${root}/examples/*")
set(source "${CMAKE_CURRENT_BINARY_DIR}/viewer_files.cc")
add_custom_command(
  OUTPUT "${source}"
  COMMAND "${NPM}" run --silent bundle -- "${source}"
  DEPENDS "${types}" ${inputs} build.ts icon.svg index.html
  WORKING_DIRECTORY "${root}"
  COMMENT "Bundling the viewer"
  VERBATIM)
add_custom_target(viewer_bundle DEPENDS "${source}")
add_dependencies(viewer_bundle viewer_types)
set(SPINDRIFT_VIEWER_SOURCE "${source}" PARENT_SCOPE)
