// Encodes the rigid solver's persistent state as the shards of a checkpoint.
#pragma once

#include <absl/status/statusor.h>

#include "gpu/model/rigid/rigid_state.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

// `state` is null if there are no rigid bodies or they have not been stepped, and then there are no
// shards.
int32_t CountRigidShards(const RigidState* state);
void EncodeRigidShard(const RigidState& state, int32_t number, v1::ParticleChunk& shard);

bool IsRigidShard(const v1::ParticleChunk& shard);
// Shards must be decoded in the order of their numbers.
absl::Status DecodeRigidShard(const v1::ParticleChunk& shard, RigidState& state);

}  // namespace spindrift::server
