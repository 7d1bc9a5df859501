// Fills in a Scene message from a tree, by reflection.
#pragma once

#include <map>

#include "client/scene/tree.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// Maps each value's wire::ScenePath::indexed to where the value was written.
using SourceLocations = std::map<std::string, SourceLocation>;

// Checks keys and types. Ranges are checked later, by wire::CheckRules.
absl::Status BindScene(const Node& root, v1::Scene& scene, SourceLocations& locations);

}  // namespace spindrift::client
