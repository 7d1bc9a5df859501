#pragma once

#include "server/scene/compile_shape.h"

namespace spindrift::server {

// Returns a motion for each copy of the object, or just the object's own. `bounds` is the AABB of
// its shape before any transform.
absl::StatusOr<std::vector<Motion>> CompileCopies(const v1::Scene& scene, const v1::Object& object,
                                                  const Bounds& bounds,
                                                  const wire::ScenePath& path);

}  // namespace spindrift::server
