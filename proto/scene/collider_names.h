// Resolves the colliders that a request names, the same way in the client and in the server.
#pragma once

#include <set>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// Each of `names` is a collider's name, or else its index, or else `all`. Returns the indices.
inline absl::StatusOr<std::set<int>> FindColliders(
    const v1::Scene& scene, const google::protobuf::RepeatedPtrField<std::string>& names) {
  const auto& colliders = scene.colliders();
  std::set<int> found;
  for (const std::string& name : names) {
    const auto named = std::ranges::find(colliders, name, &v1::Collider::name);
    if (int index = 0; !name.empty() && named != colliders.end()) {
      found.insert(static_cast<int>(named - colliders.begin()));
    } else if (absl::SimpleAtoi(name, &index) && index >= 0 && index < colliders.size()) {
      found.insert(index);
    } else if (name == "all") {
      for (int i = 0; i < colliders.size(); ++i) found.insert(i);
    } else {
      return absl::InvalidArgumentError(absl::StrCat("the scene has no collider \"", name,
                                                     "\"; give a name, an index from 0, or all"));
    }
  }
  return found;
}

}  // namespace spindrift::wire
