// Between the engine's planes and the wire's columns.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "gpu/model/model.h"
#include "gpu/model/state.h"
#include "gpu/particles/host_particles.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

enum class ChunkUse {
  // What users see, with positions in metres.
  kFrame,
  // The state, exactly.
  kCheckpoint,
};

int64_t ParticlesPerChunk(const Model& model);
int32_t CountChunks(const Model& model, const State& state, ChunkUse use);
// Columns that `keep` refuses get their description and no values.
void EncodeChunk(
    const Model& model, const State& state, ChunkUse use, int32_t number, v1::ParticleChunk& chunk,
    absl::FunctionRef<bool(const std::string&)> keep = [](const std::string&) { return true; });

// Copies a checkpoint's shard to the particles, which the caller has made room for.
absl::Status DecodeShard(const Model& model, const v1::ParticleChunk& shard,
                         HostParticles& particles);

}  // namespace spindrift::server
