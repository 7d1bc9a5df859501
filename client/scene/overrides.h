#pragma once

#include "client/scene/tree.h"

namespace spindrift::client {

// Returns the tree with one value replaced, as by --set PATH=VALUE. The value is YAML. The path
// names an element of a list by its name or by its index from zero.
absl::StatusOr<NodePointer> ApplyOverride(const NodePointer& root, const std::string& assignment);

}  // namespace spindrift::client
