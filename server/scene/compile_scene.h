#pragma once

#include <memory>

#include "gpu/model/model.h"
#include "server/storage/asset_store.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Checks a scene and turns it into the engine's model, leaving out its edits. Errors carry their
// path in the scene.
absl::StatusOr<std::shared_ptr<const Model>> CompileScene(const v1::Scene& scene,
                                                          const AssetStore& assets);

// Makes one of the scene's colliders with the given shape. CompileValues then sets its material.
Collider MakeCollider(const v1::Scene& scene, int index, Shape shape);

// The fast part of CompileScene, for a model of the same scene. It sets every value that an edit
// can set, and whatever follows from those.
absl::Status CompileValues(const v1::Scene& scene, Model& model);

}  // namespace spindrift::server
