// Compiles a scene's shape to the convex parts of a rigid body.
#pragma once

#include "gpu/model/rigid/body_shape.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// Adds the shape's hulls to `library`. `path` locates the shape in the scene.
absl::StatusOr<Assembly> CompileAssembly(const v1::Scene& scene, const v1::Shape& shape,
                                         const AssetStore& assets, const wire::ScenePath& path,
                                         BodyShapeLibrary& library);

}  // namespace spindrift::server
