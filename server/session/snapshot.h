// A session at one frame: what a frame and a checkpoint are both written from.
// Immutable once its header is complete.
#pragma once

#include <memory>

#include "gpu/model/model.h"
#include "gpu/model/state.h"
#include "proto/files/checkpoint_file.h"
#include "server/scene/take.h"
#include "server/session/particle_chunks.h"
#include "server/session/particle_rows.h"
#include "server/session/stored_particles.h"

namespace spindrift::server {

struct Snapshot {
  std::shared_ptr<const Take> take;
  // The one that it was reached under.
  std::shared_ptr<const Model> model;
  State state;
  v1::FrameHeader header;
  std::vector<v1::SurfaceChunk> surfaces;
  // The particles that follow the state's, as of other ranks. Null where it has them all.
  std::shared_ptr<const StoredParticles> stored;
  // Whether writing it may take all the host's threads, which a GPU leaves free.
  bool may_use_threads = false;

  // Of all the ranks, with those that frames leave out.
  int64_t particle_count() const { return state.particles.count + (stored ? stored->count() : 0); }
  // Fills in what follows from the particles and the take. `action` is that of the frame before.
  absl::Status CompleteHeader(const v1::Extent& action, const v1::SessionOptions& options);

  // As EncodeChunk, over all the ranks.
  absl::Status GetChunk(
      ChunkUse use, int32_t number, v1::ParticleChunk& chunk,
      absl::FunctionRef<bool(const std::string&)> keep = [](const std::string&) {
        return true;
      }) const;
  absl::Status WriteParticles(const std::filesystem::path& path) const;
  absl::Status SendCheckpoint(absl::FunctionRef<absl::Status(const v1::CheckpointPart&)> put) const;
  absl::Status WriteCheckpoint(const std::filesystem::path& path) const;
  // A copy of the state, with those of all the ranks' particles that `sift` leaves. It may be null.
  absl::StatusOr<State> Sifted(const Sift* sift) const;
};

// Between a state's own numbers and a checkpoint's header.
void DescribeState(const v1::Scene& scene, const State& state, v1::CheckpointHeader& head);
State StateOf(const v1::Scene& scene, const v1::CheckpointHeader& head);

// Whether it is a checkpoint of this scene.
absl::Status CheckHeader(const v1::Scene& scene, const v1::CheckpointHeader& head);
// A checksum guards against accidents only, and kernels trust a state's values.
absl::Status CheckSafeToStep(const Model& model, const State& state);

// The state in a checkpoint, if it is one of this scene and the engine can safely step it.
// `most_particles` is what the session has memory for. `sift` may be null.
absl::StatusOr<State> RestoreState(const v1::Scene& scene, const Model& model,
                                   wire::CheckpointReader& checkpoint, int64_t most_particles,
                                   const Sift* sift);

}  // namespace spindrift::server
