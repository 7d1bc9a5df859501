# Compiles the files that register kernels once for each target in gpu/device/kernel.h.

set(SPINDRIFT_CPU_TARGETS Baseline Strict)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND SPINDRIFT_CPU_TARGETS Fma Avx2 Avx512)
endif()
set(SPINDRIFT_FLAGS_Strict -DSPINDRIFT_CHECK_ACCESS)
set(SPINDRIFT_FLAGS_Fma -mavx2 -mfma -mbmi -mbmi2)
set(SPINDRIFT_FLAGS_Avx2 ${SPINDRIFT_FLAGS_Fma} -DSPINDRIFT_LANES=8)
set(SPINDRIFT_FLAGS_Avx512 ${SPINDRIFT_FLAGS_Fma} -mavx512f -mavx512dq -DSPINDRIFT_LANES=16)

# All of a package's machine code is compiled from one PTX, the same one that the emulator runs.
set(SPINDRIFT_FLAGS_EveryGpu --compress-mode=size --threads=2
  "--generate-code=arch=compute_75,code=[sm_75,sm_80,sm_86,sm_89,sm_90,sm_100,sm_120,compute_75]")

# Sets <result> to the translation units of the kernel files. Every unit is compiled six times, and
# the headers that it starts with cost more than most kernels do. So a folder with several kernel
# files is one unit, and all the folders with a single file share another.
function(spindrift_write_kernel_units result)
  set(names "")
  foreach(source IN LISTS ARGN)
    string(REGEX MATCH "^[^/]+" name "${source}")
    set(siblings ${ARGN})
    list(FILTER siblings INCLUDE REGEX "^${name}/")
    if(siblings STREQUAL source)
      set(name common)
    endif()
    list(APPEND names ${name})
    list(APPEND sources_of_${name} ${source})
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(units "")
  foreach(name IN LISTS names)
    list(APPEND units "${CMAKE_CURRENT_BINARY_DIR}/${name}_kernels.cc")
    spindrift_write_unit("${CMAKE_CURRENT_BINARY_DIR}/${name}_kernels.cc" ${sources_of_${name}})
  endforeach()
  set(${result} ${units} PARENT_SCOPE)
endfunction()

# spindrift_add_kernels(<target> SOURCES <file>... USES <layer>... [CUDA_SOURCES <file>...])
#
# The target gets CUDA code for one architecture. <target>_EveryGpu has the same objects for a
# package, and is built only on request.
function(spindrift_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;CUDA_SOURCES")
  spindrift_write_kernel_units(units ${arg_SOURCES})
  foreach(cpu IN LISTS SPINDRIFT_CPU_TARGETS)
    set(objects ${target}_${cpu})
    add_library(${objects} OBJECT ${units})
    target_link_libraries(${objects} PRIVATE ${arg_USES})
    target_compile_definitions(${objects} PRIVATE SPINDRIFT_TARGET=k${cpu})
    target_compile_options(${objects} PRIVATE -O2 ${SPINDRIFT_FLAGS_${cpu}})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
    # Editors and clang-tidy need only one command with SIMD lanes and one without.
    if(NOT cpu MATCHES "^(Avx2|Strict)$")
      set_target_properties(${objects} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
  endforeach()
  if(NOT SPINDRIFT_WITH_CUDA)
    return()
  endif()
  foreach(unit IN LISTS units)
    spindrift_write_unit("${unit}.cu" "${unit}")
    list(APPEND arg_CUDA_SOURCES "${unit}.cu")
  endforeach()
  foreach(objects ${target}_Cuda ${target}_EveryGpu)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${arg_CUDA_SOURCES})
    target_link_libraries(${objects} PRIVATE ${arg_USES})
    set_target_properties(${objects} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endforeach()
  # The emulator and the tests read the PTX and the machine code out of the programs.
  target_compile_options(${target}_Cuda PRIVATE --no-compress)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_Cuda>)
  set_target_properties(${target}_EveryGpu PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(${target}_EveryGpu PRIVATE ${SPINDRIFT_FLAGS_EveryGpu})
endfunction()
