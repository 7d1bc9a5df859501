// A session's state at one frame, from which both frames and checkpoints are written. It is
// immutable once its header is complete.
#pragma once

#include <memory>

#include "gpu/model/model.h"
#include "gpu/model/state.h"
#include "proto/files/checkpoint_file.h"
#include "server/frame/particle_chunks.h"
#include "server/frame/particle_rows.h"
#include "server/frame/stored_particles.h"
#include "server/scene/take.h"

namespace spindrift::server {

struct Snapshot {
  std::shared_ptr<const Take> take;
  // The model that was in effect for the steps leading to this frame.
  std::shared_ptr<const Model> model;
  State state;
  v1::FrameHeader header;
  std::vector<v1::SurfaceChunk> surfaces;
  // Further particles, such as those of other ranks. Null if `state` has them all.
  std::shared_ptr<const StoredParticles> stored;
  // Whether writing may use all the host's threads, which are free when a GPU does the stepping.
  bool may_use_threads = false;

  // The count over all ranks, including the particles that frames leave out.
  int64_t particle_count() const { return state.particles.count + (stored ? stored->count() : 0); }
  // Fills in the fields that follow from the particles and the take. `action` is the previous
  // frame's.
  absl::Status CompleteHeader(const v1::Extent& action, const v1::SessionOptions& options);

  // Like EncodeChunk, but over the particles of all ranks.
  absl::Status GetChunk(
      ChunkUse use, int32_t number, v1::ParticleChunk& chunk,
      absl::FunctionRef<bool(const std::string&)> keep = [](const std::string&) {
        return true;
      }) const;
  absl::Status WriteParticles(const std::filesystem::path& path) const;
  absl::Status SendCheckpoint(absl::FunctionRef<absl::Status(const v1::CheckpointPart&)> put) const;
  absl::Status WriteCheckpoint(const std::filesystem::path& path) const;
  // Returns a copy of the state with the particles of all ranks that `filter` keeps. A null filter
  // keeps them all.
  absl::StatusOr<State> FilteredState(const ParticleFilter* filter) const;
};

// These convert between a state's scalar fields and a checkpoint's header.
void DescribeState(const v1::Scene& scene, const State& state, v1::CheckpointHeader& head);
State StateOf(const v1::Scene& scene, const v1::CheckpointHeader& head);

// Checks that the checkpoint belongs to this scene.
absl::Status CheckHeader(const v1::Scene& scene, const v1::CheckpointHeader& head);
// Validates a restored state. A checksum catches only accidents, and kernels trust these values.
absl::Status CheckSafeToStep(const Model& model, const State& state);

// Reads the state in a checkpoint, if it belongs to this scene and the engine can safely step it.
// `max_particles` is the number that the session has memory for. `filter` may be null.
absl::StatusOr<State> RestoreState(const v1::Scene& scene, const Model& model,
                                   wire::CheckpointReader& checkpoint, int64_t max_particles,
                                   const ParticleFilter* filter);

}  // namespace spindrift::server
