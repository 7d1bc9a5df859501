// Compiles objects' materials and collision groups to the engine's tables.
#pragma once

#include "gpu/model/model.h"
#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

Material::Kind KindOf(const v1::Object& object);

// Sets each object's collision group bits, and the bits of the groups that it ignores.
absl::Status CompileGroups(const v1::Scene& scene, Model& model);

// Sets the rest of the object's material, liquid and flow. Its structure must be compiled already.
void CompileMaterial(const v1::Object& source, double spacing, Object& object);

}  // namespace spindrift::server
