// A session at one frame, in host memory: what a frame and a checkpoint are both written from.
// Immutable once its header is complete.
#pragma once

#include <memory>

#include "gpu/model/model.h"
#include "gpu/model/state.h"
#include "proto/files/checkpoint_file.h"
#include "server/scene/take.h"

namespace spindrift::server {

struct Snapshot {
  std::shared_ptr<const Take> take;
  // The one that it was reached under.
  std::shared_ptr<const Model> model;
  State state;
  v1::FrameHeader header;
  std::vector<v1::SurfaceChunk> surfaces;

  // Fills in what follows from the particles and the take. `action` is that of the frame before.
  void CompleteHeader(const v1::Extent& action, const v1::SessionOptions& options);

  absl::Status WriteParticles(const std::filesystem::path& path) const;
  absl::Status WriteCheckpoint(const std::filesystem::path& path) const;

  // Part zero is the header. False past the last part.
  bool GetCheckpointPart(int32_t number, v1::CheckpointPart& part) const;
};

// Whether it is a checkpoint of this scene.
absl::Status CheckHeader(const v1::Scene& scene, const v1::CheckpointHeader& head);

// The state in a checkpoint, if it is one of this scene and the engine can safely step it.
// `most_particles` is what the session has memory for.
absl::StatusOr<State> RestoreState(const v1::Scene& scene, const Model& model,
                                   wire::CheckpointReader& checkpoint, int64_t most_particles);

}  // namespace spindrift::server
