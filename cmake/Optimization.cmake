# Compiles at -O1 the code that never loops over particles, vertices or pixels, which takes about a
# third less time than -O2. Everything that is not named here, such as a new folder, gets -O2.
#
# Do not go down to -O0. The linker keeps one copy of each template, from any object, so hot code
# could end up calling an unoptimised std::sort or std::vector::resize. For the same reason, loops
# still become calls of memset and memmove.
set(glue_flags "$<$<CONFIG:Release>:-O1>"
  "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-ftree-loop-distribute-patterns>")

# Applies to those of the target's sources and units whose path matches the regex.
function(spindrift_mark_glue target regex)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "${regex}")
  list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/]")
  set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${glue_flags})
endfunction()

# Replaces those of the target's sources whose path matches the regex with one translation unit.
function(spindrift_merge_sources target unit regex)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(unit_folder ${target} BINARY_DIR)
  get_target_property(others ${target} SOURCES)
  set(merged ${others})
  list(FILTER merged INCLUDE REGEX "${regex}")
  list(FILTER others EXCLUDE REGEX "${regex}")
  list(TRANSFORM merged PREPEND "${folder}/")
  spindrift_write_unit("${unit_folder}/${unit}" ${merged})
  set_property(TARGET ${target} PROPERTY SOURCES ${others} "${unit_folder}/${unit}")
endfunction()

spindrift_merge_sources(spindrift_engine cuda_host.cc "^device/cuda/.*[.]cc$")
# Each of the command's own files would otherwise compile all of CLI11.
spindrift_merge_sources(spindrift main.cc "^cli/")

spindrift_mark_glue(spindrift_wire "[.]pb[.]cc$|/scene[.]cc$")
spindrift_mark_glue(spindrift_server
  "/(access|config|devices|http|net|process|ranks|rpc|scene|schedule|session|telemetry|units)[.]cc$")
spindrift_mark_glue(spindrift_client "/(job|process|rpc|scale|scene)[.]cc$")
spindrift_mark_glue(spindrift_commands "[.]cc$")
spindrift_mark_glue(spindrift "[.]cc$")
