// Colliders as triangles, outlines and poses, so that viewers need no geometry code of their own.
#pragma once

#include <absl/functional/function_ref.h>

#include "gpu/model/model.h"
#include "spindrift/v1/frame.pb.h"
#include "spindrift/v1/stage.pb.h"

namespace spindrift::server {

// Returns false to stop the sending.
using SendPiece = absl::FunctionRef<bool(const v1::StagePiece&)>;

void SendColliderMeshes(const Model& model, SendPiece send);
// Sends the colliders that have deformed or been replaced by `time`, which must be a frame's time.
void SendChangedColliders(const Model& model, double time, SendPiece send);

// Adds the poses that differ, at the header's time, from those that SendColliderMeshes gives for
// `base`.
void AddPoses(const Model& base, const Model& now, v1::FrameHeader& header);

}  // namespace spindrift::server
