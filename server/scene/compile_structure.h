#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"
#include "server/scene/scene_index.h"

namespace spindrift::server {

// Sets the structure, the shapes and the outline of cloth, a rope, hair, a soft body or quads.
absl::Status CompileStructure(const SceneIndex& index, const v1::Object& source,
                              const AssetStore& assets, const wire::ScenePath& path,
                              Object& object);

}  // namespace spindrift::server
