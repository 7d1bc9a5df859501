// Whether two scenes give the same simulation up to a frame. The count of frames, the names of
// files, the camera, the draft label, and the edits and keys of meshes that have not acted yet may
// differ; what the files hold may not.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// Names the first difference that keeps a checkpoint of `before`, at `frame`, from resuming as
// `now`.
std::optional<std::string> FindChange(const v1::Scene& before, const v1::Scene& now,
                                      int32_t frame = INT32_MAX);

// For comparing scenes where only one is at hand: a digest of all that has acted, at
// the first frame and at each later one that an edit or a mesh's key changes. The scene's name is
// left out too.
std::map<int32_t, uint32_t> DigestsByFrame(const v1::Scene& scene);

}  // namespace spindrift::wire
