// Converts between the engine's columns of words and the protocol's interleaved columns.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "gpu/model/model.h"
#include "gpu/model/state.h"
#include "gpu/particles/host_particles.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

enum class ChunkUse {
  // The attributes that users see, with positions in metres.
  kFrame,
  // Every attribute that is carried from step to step, bit for bit, so that a run can resume.
  kCheckpoint,
};

int64_t ParticlesPerChunk(const Model& model);
int32_t CountChunks(const Model& model, const State& state, ChunkUse use);
// Columns that `keep` refuses get their description and no values.
void EncodeChunk(
    const Model& model, const State& state, ChunkUse use, int32_t number, v1::ParticleChunk& chunk,
    absl::FunctionRef<bool(const std::string&)> keep = [](const std::string&) { return true; });

// Copies a checkpoint's shard into `particles`, which must already have room for it.
absl::Status DecodeShard(const Model& model, const v1::ParticleChunk& shard,
                         HostParticles& particles);

}  // namespace spindrift::server
