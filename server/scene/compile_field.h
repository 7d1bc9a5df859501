#pragma once

#include "gpu/model/effects/field.h"
#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Sets the field's kind, and the settings of that kind. They are read by reflection, so a new kind
// needs no code here. The caller compiles an `expression`.
absl::Status CompileFieldKind(const v1::Field& source, const wire::ScenePath& path, Field& field);

}  // namespace spindrift::server
