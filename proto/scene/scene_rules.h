// Checks on scenes that need only their message.
#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>

#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// Applies the rules declared in scene.proto, and requires one choice of every oneof and different
// names within a list.
absl::Status CheckRules(const v1::Scene& scene);

// Names the first difference that keeps a checkpoint of `before` from resuming as `now`. The count
// of frames and the names of mesh files may differ; the meshes may not.
std::optional<std::string> FindChange(const v1::Scene& before, const v1::Scene& now);

}  // namespace spindrift::wire
