// Compiles the shapes that the engine represents as triangle meshes.
#pragma once

#include "gpu/geometry/shape.h"
#include "server/scene/load_asset.h"

namespace spindrift::server {

// Returns each vertex's displacement from `before` to `after`, which have the same vertices.
std::vector<Vec3f> ShiftsBetween(const std::vector<Vec3d>& before, const std::vector<Vec3d>& after);

// Compiles any shape that is not a primitive. `path` locates the shape in the scene.
absl::StatusOr<Shape> CompileMeshShape(const v1::Scene& scene, const v1::Shape& shape,
                                       Motion motion, const AssetStore& assets,
                                       const wire::ScenePath& path);

}  // namespace spindrift::server
