// Resolves what a scene's edits refer to, and says whether a scene is a draft.
#pragma once

#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// A cache of the index of each name in a scene's lists, keyed by the list's path. It fills up as
// edits look names up.
using ElementNames = std::map<std::string, std::map<std::string, int, std::less<>>>;

// What one edit changes.
struct EditTarget {
  // Two edits of the same thing have the same key, however they spell it. It is empty for an `add`.
  std::string key;
  // The index of the collider or object that the edit names. It is unused for a `set`.
  int index = -1;
};

// Checks an edit against its scene, after it has passed CheckRules. A `set` is also applied to
// `scene`. `edit_path` is the path of the edit itself.
absl::StatusOr<EditTarget> ApplyEdit(const v1::Edit& edit, const ScenePath& edit_path,
                                     v1::Scene& scene, ElementNames& names);

// Returns what makes the scene a draft, as in "spacing is 0.04, not 0.02", or "" for a final take.
std::string DraftReason(const v1::Scene& scene);

}  // namespace spindrift::wire
