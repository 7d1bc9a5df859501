// Colliders as triangles, outlines and poses, so that those who draw them need no geometry of their
// own.
#pragma once

#include <absl/functional/function_ref.h>

#include "gpu/model/model.h"
#include "spindrift/v1/frame.pb.h"
#include "spindrift/v1/stage.pb.h"

namespace spindrift::server {

// Returns whether to go on.
using SendPiece = absl::FunctionRef<bool(const v1::StagePiece&)>;

void SendStage(const Model& model, SendPiece send);
// The colliders that have deformed or been replaced by this time, which is a frame's.
void SendForms(const Model& model, double time, SendPiece send);

// Adds the poses that differ, at the header's time, from those that SendStage gives for `base`.
void AddPoses(const Model& base, const Model& now, v1::FrameHeader& header);

}  // namespace spindrift::server
