// What a scene's edits refer to, and whether the scene is a draft.
#pragma once

#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// The index of each name in a scene's lists, by the list's path. It fills as edits look them up.
using ElementNames = std::map<std::string, std::map<std::string, int, std::less<>>>;

// What one edit changes.
struct EditTarget {
  // Equal for two edits of the same thing, however they spell it. Empty for an `add`.
  std::string key;
  // The index of the collider or the object that it names, unless it is a `set`.
  int index = -1;
};

// Checks an edit that has passed CheckRules against its scene. A `set` is also carried out on
// `scene`. `place` is the edit's own.
absl::StatusOr<EditTarget> ApplyEdit(const v1::Edit& edit, const ScenePath& place, v1::Scene& scene,
                                     ElementNames& names);

// What makes the scene a draft, as in "spacing is 0.04, not 0.02". Empty for a final take.
std::string DraftReason(const v1::Scene& scene);

}  // namespace spindrift::wire
