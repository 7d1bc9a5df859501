#!/usr/bin/env bash
# Builds a small library with the project's own cmake/Folders.cmake, and plants each kind of include
# that the floors forbid.
set -euo pipefail
root=$(readlink -f "$(dirname "$(readlink -f "$0")")/../..")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

mkdir -p engine/{low,left,right,high}
cat >CMakeLists.txt <<PROJECT
cmake_minimum_required(VERSION 3.25)
project(sample CXX)
include("$root/cmake/Folders.cmake")
include_directories(.)
add_subdirectory(engine)
PROJECT
cat >engine/CMakeLists.txt <<'LIBRARY'
add_library(engine STATIC)
spindrift_add_floors(engine "low" "left right" "high")
LIBRARY
touch engine/{low,left,right,high}/api.h
echo '#include "engine/low/api.h"' >engine/left/code.cc
printf '#include "engine/%s/api.h"\n' low left right high >engine/high/code.cc
cmake -G Ninja -B build >/dev/null
cmake --build build

# expect_refusal FILE LINE MESSAGE
expect_refusal() {
  mkdir -p "$(dirname "engine/$1")"
  echo "$2" >"engine/$1"
  if cmake --build build >log 2>&1 || ! grep -qF "$3" log; then
    cat log
    echo "the build should have refused $1, saying: $3"
    exit 1
  fi
  rm "engine/$1"
}
expect_refusal left/up.cc '#include "engine/high/api.h"' 'high/ is on floor 2, which is not below left/'
expect_refusal left/nested/up.h ' #  include <engine/high/api.h>' 'high/ is on floor 2'
expect_refusal left/sideways.h '#include "engine/right/api.h"' 'right/ is on floor 1, which is not below'
expect_refusal left/relative.cc '#include "../high/api.h"' 'name it from the top of the tree'
expect_refusal new/code.cc '' 'give new/ a floor'
cmake --build build

# The project's own build has run the same check on both of the folders that have floors.
ls "$BUILD"/{gpu,server}/floors.stamp
