// Helps to write scenes of water in a tank.
#pragma once

#include <absl/strings/str_cat.h>

#include "tests/physics/turned.h"

namespace spindrift::test {

inline std::string BoxTo(const Vec3d& max) {
  return absl::StrCat("{box: {min: [0, 0, 0], max: ", Yaml(max), "}}");
}

// Returns the keys of a scene with water in a tank. `objects` and `colliders` end in commas.
inline std::string PoolIn(const Vec3d& tank, double depth, const std::string& objects = "",
                          const std::string& colliders = "", const Turned& frame = {}) {
  return absl::StrCat(
      "objects: [", objects, "{name: water, fluid: {}, shape: ", BoxTo({tank.x, depth, tank.z}),
      ", transform: ", frame.Transform(), "}], colliders: [", colliders,
      "{container: true, shape: ", BoxTo(tank), ", transform: ", frame.Transform(), "}]");
}

}  // namespace spindrift::test
