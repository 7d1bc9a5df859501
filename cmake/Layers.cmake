# Enforces the dependency rules between the top-level folders.
#
# The source root is on no include path. Each folder is reached through a directory that holds a
# link to it alone, so `#include "gpu/..."` compiles only in a target that links the engine.
function(spindrift_layer target folder)
  set(root "${PROJECT_BINARY_DIR}/layers/${folder}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${root}/${folder}" SYMBOLIC)
  add_library(${target} INTERFACE)
  target_include_directories(${target} INTERFACE "${root}")
endfunction()
