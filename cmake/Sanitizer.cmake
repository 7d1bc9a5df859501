# Builds the server, the client and the wire's own code with a sanitizer. The engine is left out: the
# strict device checks its memory and its races, and ThreadSanitizer cannot follow Debian's oneTBB.
set(flags -fsanitize=${SPINDRIFT_SANITIZER} -g1 -O1 -fno-omit-frame-pointer)
foreach(target spindrift_wire spindrift_server spindrift-server spindrift_client spindrift_commands spindrift)
  target_compile_options(${target} PRIVATE ${flags})
  # Debian's Abseil and gRPC were built without, and their headers must agree with them.
  target_compile_options(${target} PRIVATE -U__SANITIZE_ADDRESS__ -U__SANITIZE_THREAD__)
endforeach()
foreach(program spindrift spindrift-server)
  target_link_options(${program} PRIVATE -fsanitize=${SPINDRIFT_SANITIZER})
  if(SPINDRIFT_SANITIZER STREQUAL thread)
    target_sources(${program} PRIVATE "${PROJECT_SOURCE_DIR}/tests/sanitizer/visible_locks.cc")
    set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
  endif()
endforeach()
