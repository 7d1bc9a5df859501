// Compares two scenes when only one of them is at hand. Cache files store these digests, so the
// way in which they are computed is part of the stored format.
#pragma once

#include <cstdint>
#include <map>

#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// Returns a digest of everything that has affected the simulation so far, for the first frame and
// for each later frame that an edit or a mesh's keyframe changes. It covers what wire::FindChange
// compares, except for the scene's name.
std::map<int32_t, uint32_t> DigestsByFrame(const v1::Scene& scene);

}  // namespace spindrift::client
