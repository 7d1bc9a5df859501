# Compilers and the flags that every target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Results must have the same bits everywhere, so no compiler may fuse a multiply and an add on its own.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror=switch;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off>")
# Some libraries ask for -pthread. Every target has it, so that all can share a precompiled header.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-pthread>")
# GCC takes the files of a unit for headers, and would warn of their use of file-private types. It
# also compiles some 7% faster if it collects no garbage until its heap reaches 1 GiB.
add_compile_options(
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage;--param=ggc-min-heapsize=1048576>")

include_directories("${PROJECT_SOURCE_DIR}/cmake/include")

find_program(CCACHE ccache)
if(CCACHE)
  # A base folder makes ccache hash relative paths, so the presets' build folders share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
  set(CMAKE_CUDA_COMPILER_LAUNCHER "${CCACHE}")
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
if(HAVE_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)

option(SPINDRIFT_CUDA "Build the cuda device where nvcc is found" ON)
set(SPINDRIFT_WITH_CUDA OFF)
if(SPINDRIFT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    # Machine code for Turing, and PTX that the driver compiles for later GPUs. Kernels.cmake lists the
    # architectures that packages have.
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "")
    enable_language(CUDA)
    # CMake 3.25 knows no C++20 flag for nvcc.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_EXTENSIONS OFF)
    set(SPINDRIFT_WITH_CUDA ON)
  endif()
endif()
message(STATUS "CUDA device: ${SPINDRIFT_WITH_CUDA}")
