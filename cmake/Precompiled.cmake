# Parses the libraries' headers once, in place of once for every translation unit.

function(spindrift_precompile target header)
  target_precompile_headers(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/cmake/precompiled/${header}>")
endfunction()

# GCC accepts another target's header as long as the macros that the header tests are the same. So
# -O1 and -O2 may share one, but -O0 may not.
function(spindrift_reuse_precompiled owner)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      target_precompile_headers(${target} REUSE_FROM ${owner})
    endif()
  endforeach()
endfunction()

spindrift_precompile(spindrift_engine engine.h)
spindrift_precompile(spindrift_wire wire.h)
spindrift_reuse_precompiled(spindrift_wire spindrift_server spindrift-server spindrift_client
  spindrift_commands spindrift gpu_probe preview_samples test_harness)
if(TARGET product_tests)
  spindrift_precompile(product_tests tests.h)
endif()
