// A checkpoint's shards for the rigid bodies' memory.
#pragma once

#include <absl/status/statusor.h>

#include "gpu/rigid/rigid_memory.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

// Zero for null.
int32_t CountRigidShards(const RigidMemory* memory);
void EncodeRigidShard(const RigidMemory& memory, int32_t number, v1::ParticleChunk& shard);

bool IsRigidShard(const v1::ParticleChunk& shard);
// They must come in the order of their numbers.
absl::Status DecodeRigidShard(const v1::ParticleChunk& shard, RigidMemory& memory);

}  // namespace spindrift::server
