find_package(Protobuf REQUIRED)
find_package(utf8cpp REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_package(ZLIB REQUIRED)

set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
set(definitions)
set(outputs "${generated}/spindrift/v1/service.grpc.pb.cc" "${generated}/spindrift/v1/service.grpc.pb.h")
foreach(name capture checkpoint frame preview query ranks rules scene service stage storage surfacing)
  list(APPEND definitions "${CMAKE_CURRENT_SOURCE_DIR}/spindrift/v1/${name}.proto")
  list(APPEND outputs "${generated}/spindrift/v1/${name}.pb.cc" "${generated}/spindrift/v1/${name}.pb.h")
endforeach()
add_custom_command(
  OUTPUT ${outputs}
  COMMAND protobuf::protoc -I "${CMAKE_CURRENT_SOURCE_DIR}" --cpp_out "${generated}" ${definitions}
  COMMAND protobuf::protoc -I "${CMAKE_CURRENT_SOURCE_DIR}" --grpc_out "${generated}"
          "--plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}" spindrift/v1/service.proto
  DEPENDS ${definitions}
  COMMENT "Generating code for spindrift.v1")
add_custom_target(spindrift_generated DEPENDS ${outputs})

spindrift_layer(proto_layer proto)
add_library(spindrift_wire STATIC ${outputs})
spindrift_add_folders(spindrift_wire codec files rpc scene)
add_dependencies(spindrift_wire spindrift_generated)
target_include_directories(spindrift_wire SYSTEM PUBLIC "${generated}")
target_compile_definitions(spindrift_wire PUBLIC SPINDRIFT_RELEASE="${PROJECT_VERSION}")
target_link_libraries(spindrift_wire
  PUBLIC proto_layer PkgConfig::GRPC protobuf::libprotobuf absl::statusor absl::str_format
         absl::synchronization Threads::Threads
  PRIVATE PkgConfig::XXHASH PkgConfig::ZSTD ZLIB::ZLIB)

install(DIRECTORY spindrift DESTINATION share/spindrift/proto)
