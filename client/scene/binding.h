// Fills in a Scene message from a tree, by reflection.
#pragma once

#include <map>

#include "client/scene/tree.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// Where each value was written, by its wire::ScenePath::indexed.
using Places = std::map<std::string, Place>;

// Checks keys and types; ranges are for wire::CheckRules.
absl::Status BindScene(const Node& root, v1::Scene& scene, Places& places);

}  // namespace spindrift::client
