# The targets sanitized-address and sanitized-thread build the two programs again, in a folder of
# that name, with a sanitizer in the code of server/, client/ and proto/. The engine is left out: the
# strict device checks its memory and its races, and ThreadSanitizer cannot follow Debian's oneTBB.

# The program's own objects override those in the libraries, which still supply the generated code.
function(spindrift_sanitize kind program)
  set(target ${program}-${kind})
  add_executable(${target} EXCLUDE_FROM_ALL)
  foreach(part ${program} ${ARGN})
    get_target_property(folder ${part} SOURCE_DIR)
    get_target_property(sources ${part} SOURCES)
    list(FILTER sources EXCLUDE REGEX "[.]pb[.](cc|h)$|/viewer_files[.]cc$")
    if(kind STREQUAL thread)
      # ThreadSanitizer's suppressions match the allocator's caller, which this file would hide.
      list(FILTER sources EXCLUDE REGEX "metered_new")
    endif()
    list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/]")
    target_sources(${target} PRIVATE ${sources})
    target_include_directories(${target} SYSTEM PRIVATE $<TARGET_PROPERTY:${part},INCLUDE_DIRECTORIES>)
  endforeach()
  target_link_libraries(${target} PRIVATE ${ARGN})
  # Debian's Abseil and gRPC were built without a sanitizer, and their headers must agree with them.
  target_compile_options(${target} PRIVATE -fsanitize=${kind} -g1 -O1 -fno-omit-frame-pointer -w
    -U__SANITIZE_ADDRESS__ -U__SANITIZE_THREAD__)
  # A library's object may still be drawn in for a template that only it has. The first copy wins.
  target_link_options(${target} PRIVATE -fsanitize=${kind} LINKER:--allow-multiple-definition)
  spindrift_precompile(${target} wire.h)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/sanitized-${kind}/bin")
  # An OUTPUT_NAME would have Ninja build this whenever it is asked for the program itself.
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${target} $<TARGET_FILE_DIR:${target}>/${program})
  if(kind STREQUAL thread)
    target_link_libraries(${target} PRIVATE visible_order)
    # Otherwise shared_ptr reads two counts as one word, which the sanitizer takes for a race.
    target_compile_definitions(${target} PRIVATE _GLIBCXX_TSAN=1)
    set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
  endif()
  add_dependencies(sanitized-${kind} ${target})
endfunction()

add_library(visible_order OBJECT EXCLUDE_FROM_ALL
  "${PROJECT_SOURCE_DIR}/tests/sanitizer/visible_completions.cc"
  "${PROJECT_SOURCE_DIR}/tests/sanitizer/visible_locks.cc")
target_link_libraries(visible_order PRIVATE absl::synchronization tests_layer)

foreach(kind address thread)
  add_custom_target(sanitized-${kind})
  spindrift_sanitize(${kind} spindrift-server spindrift_server spindrift_wire)
  spindrift_sanitize(${kind} spindrift spindrift_commands spindrift_client spindrift_wire)
endforeach()
