#pragma once

#include "client/scene/tree.h"

namespace spindrift::client {

// The tree with one value replaced, as by --set PATH=VALUE. The value is YAML. In the path, an
// element of a list goes by its name or by its index from zero.
absl::StatusOr<NodePointer> ApplyOverride(const NodePointer& root, const std::string& assignment);

}  // namespace spindrift::client
