# Parsing the libraries' headers is nine tenths of compiling most files, so it is done once.

function(spindrift_precompile target header)
  target_precompile_headers(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/cmake/precompiled/${header}>")
endfunction()

spindrift_precompile(spindrift_engine engine.h)
spindrift_precompile(spindrift_wire wire.h)
# OpenEXR brings flags of its own.
spindrift_precompile(spindrift_client wire.h)
foreach(target spindrift_server spindrift-server spindrift_commands spindrift)
  target_precompile_headers(${target} REUSE_FROM spindrift_wire)
endforeach()
if(TARGET product_tests)
  spindrift_precompile(product_tests tests.h)
endif()
