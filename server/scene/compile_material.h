// From objects' materials and groups to the engine's tables.
#pragma once

#include "gpu/model/model.h"
#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

Material::Kind KindOf(const v1::Object& object);

// Sets each object's bits, and those that it ignores.
absl::Status CompileGroups(const v1::Scene& scene, Model& model);

// Sets all else of its matter, liquid and flow. It needs the object's structure.
void CompileMaterial(const v1::Object& source, double spacing, Object& object);

}  // namespace spindrift::server
