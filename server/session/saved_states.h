// The states from which a session can go on: the checkpoints in its log, and one more of its newest
// frame, which is saved now and then and when it is parked.
#pragma once

#include <vector>

#include "server/session/snapshot.h"
#include "server/storage/frame_log.h"

namespace spindrift::server {

struct SavedState {
  int32_t frame;
  std::filesystem::path path;
};

// Replaces that one more.
absl::Status SaveNewestState(const Snapshot& snapshot, FrameLog& log);

// The few newest that are of this scene and no later than a frame, newest first. Only their headers
// have been checked.
std::vector<SavedState> FindSavedStates(const FrameLog& log, const v1::Scene& scene, int32_t frame);

// `sift` may be null.
absl::StatusOr<State> ReadState(const SavedState& saved, const Take& take, const Sift* sift);

using PutCheckpointPart = absl::FunctionRef<absl::Status(const v1::CheckpointPart&)>;
absl::Status SendCheckpoint(const SavedState& saved, PutCheckpointPart put);

}  // namespace spindrift::server
