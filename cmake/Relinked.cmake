# Programs that are linked again, into another folder of the build:
#
#   emulated/bin    with the emulator in place of the CUDA runtime and of CUB
#   every-gpu/bin   with machine code for every GPU that a package serves

# spindrift_relink(<program> [<target with kernels of its own>...])
#
# Adds <program> to the targets `emulated` and `every-gpu`. Objects come before libraries, and so
# take the place of those that the engine and the CUDA runtime would supply.
function(spindrift_relink program)
  foreach(folder emulated every-gpu)
    set(target ${folder}-${program})
    add_executable(${target} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${program}>)
    get_target_property(libraries ${program} LINK_LIBRARIES)
    target_link_libraries(${target} PRIVATE ${libraries})
    spindrift_place(${target} ${folder} ${program})
    add_dependencies(${folder} ${target})
  endforeach()
  target_link_libraries(emulated-${program} PRIVATE emulator)
  foreach(kernels spindrift_engine ${ARGN})
    target_sources(every-gpu-${program} PRIVATE $<TARGET_OBJECTS:${kernels}_EveryGpu>)
  endforeach()
endfunction()

# An OUTPUT_NAME would have Ninja build the target whenever it is asked for the program itself.
function(spindrift_place target folder name)
  set(bin "${PROJECT_BINARY_DIR}/${folder}/bin")
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${bin}")
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_hardlink $<TARGET_FILE:${target}> "${bin}/${name}")
endfunction()

# The command starts the server that lies beside it, and the server finds its MPI module in ../lib.
foreach(folder emulated every-gpu)
  set(root "${PROJECT_BINARY_DIR}/${folder}")
  file(MAKE_DIRECTORY "${root}/bin")
  file(CREATE_LINK ../lib "${root}/lib" SYMBOLIC)
  add_custom_command(OUTPUT "${root}/bin/spindrift" DEPENDS spindrift
    COMMAND ${CMAKE_COMMAND} -E create_hardlink $<TARGET_FILE:spindrift> "${root}/bin/spindrift")
  add_custom_target(${folder} DEPENDS "${root}/bin/spindrift")
endforeach()
spindrift_relink(spindrift-server)
