# Builds a library from the folders beside the calling CMakeLists.txt, and enforces their floors.

# spindrift_add_folders(<target> <folder>... [EXCLUDE <regex>])
#
# Adds every .cc file under the folders to the target, except those whose path matches the regex.
# Each folder is compiled as one translation unit, because most of the time for a single file goes
# on the libraries' templates. Names that are private to a file must therefore differ within a
# folder.
function(spindrift_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCLUDE "")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS arg_UNPARSED_ARGUMENTS)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${folder}/*.cc)
    if(arg_EXCLUDE)
      list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
    endif()
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

# spindrift_add_floors(<target> <floor>... [EXCLUDE <regex>])
#
# Each floor is one quoted list of folders, such as "particles geometry", and the lowest comes
# first. Adds the folders to the target as above, and makes the build fail if a folder includes
# another that is not on a lower floor.
function(spindrift_add_floors target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCLUDE "")
  string(REPLACE " " ";" folders "${arg_UNPARSED_ARGUMENTS}")
  spindrift_add_folders(${target} ${folders} EXCLUDE "${arg_EXCLUDE}")

  set(check "${PROJECT_SOURCE_DIR}/cmake/CheckFloors.cmake")
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/floors.stamp")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.h *.cc *.cu *.cuh)
  list(JOIN arg_UNPARSED_ARGUMENTS "," floors)
  add_custom_command(OUTPUT "${stamp}"
    COMMAND ${CMAKE_COMMAND} "-DTOP=${CMAKE_CURRENT_SOURCE_DIR}" "-DFLOORS=${floors}" -P "${check}"
    COMMAND ${CMAKE_COMMAND} -E touch "${stamp}"
    DEPENDS "${check}" ${files}
    COMMENT "Checking the floors of ${target}"
    VERBATIM)
  add_custom_target(${target}_floors DEPENDS "${stamp}")
  add_dependencies(${target} ${target}_floors)
endfunction()
