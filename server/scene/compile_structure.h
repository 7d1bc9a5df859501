#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// Sets the structure, the shapes and the outline of cloth, a rope, hair, a body or quads.
absl::Status CompileStructure(const v1::Scene& scene, const v1::Object& source,
                              const AssetStore& assets, const wire::ScenePath& path,
                              Object& object);

}  // namespace spindrift::server
