cmake_minimum_required(VERSION 3.25)
project(spindrift VERSION 0.1.0 DESCRIPTION "Particle simulation server" LANGUAGES C CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Toolchain)
include(Layers)
include(Folders)
include(Kernels)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)

add_subdirectory(proto)
add_subdirectory(gpu)
add_subdirectory(viewer)
add_subdirectory(server)
add_subdirectory(client)

install(DIRECTORY docs examples DESTINATION share/spindrift)
install(DIRECTORY deploy/container deploy/kubernetes deploy/monitoring deploy/openjd deploy/slurm
        deploy/systemd DESTINATION share/spindrift/deploy)
install(DIRECTORY client/python/spindrift DESTINATION share/spindrift/python
        PATTERN __pycache__ EXCLUDE)
install(FILES CHANGELOG.md README.md DESTINATION share/spindrift)

spindrift_layer(tests_layer tests)
if(SPINDRIFT_WITH_CUDA)
  add_subdirectory(tests/emulator)
  include(Relinked)
endif()
add_subdirectory(tests/bench)

# The product builds without the test libraries.
option(SPINDRIFT_REQUIRE_TESTS "Fail, not skip the tests, where their libraries are missing" OFF)
find_package(GTest QUIET)
find_package(rapidcheck QUIET)
if(SPINDRIFT_REQUIRE_TESTS OR (TARGET GTest::gmock AND rapidcheck_FOUND))
  enable_testing()
  add_subdirectory(tests)
else()
  message(STATUS "No tests: GoogleTest, GoogleMock or RapidCheck is missing")
endif()

include(Optimization)
include(Precompiled)
include(Sanitizer)
