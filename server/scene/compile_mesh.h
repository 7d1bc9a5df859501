// The shapes that the engine has as meshes.
#pragma once

#include "gpu/geometry/shape.h"
#include "server/scene/load_asset.h"

namespace spindrift::server {

// From `before` to `after`, which have the same vertices.
std::vector<Vec3f> ShiftsBetween(const std::vector<Vec3d>& before, const std::vector<Vec3d>& after);

// For any shape that is no primitive. `path` is the shape's place.
absl::StatusOr<Shape> CompileMeshShape(const v1::Scene& scene, const v1::Shape& shape,
                                       Motion motion, const AssetStore& assets,
                                       const wire::ScenePath& path);

}  // namespace spindrift::server
