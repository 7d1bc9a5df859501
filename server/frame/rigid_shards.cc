#include "server/frame/rigid_shards.h"

#include <cstring>

#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

constexpr size_t kPerShard = wire::kChunkBytes / sizeof(SavedManifold);

// Calls visit(column name, list) for each list of the rigid state.
template <class RigidStateType, class Visit>
void ForEachList(RigidStateType& state, const Visit& visit) {
  visit("rigid.memory.bodies", state.bodies);
  visit("rigid.memory.manifolds", state.manifolds);
  visit("rigid.memory.joints", state.joints);
}

int32_t ShardsFor(size_t items) {
  return static_cast<int32_t>((items + kPerShard - 1) / kPerShard);
}

}  // namespace

int32_t CountRigidShards(const RigidState* state) {
  int32_t count = 0;
  if (state != nullptr)
    ForEachList(*state, [&](const char*, const auto& list) { count += ShardsFor(list.size()); });
  return count;
}

void EncodeRigidShard(const RigidState& state, int32_t number, v1::ParticleChunk& shard) {
  shard.Clear();
  ForEachList(state, [&](const char* name, const auto& list) {
    if (number >= 0 && number < ShardsFor(list.size())) {
      const size_t first = number * kPerShard;
      v1::Column& column = *shard.add_columns();
      column.set_name(name);
      column.mutable_values()->assign(reinterpret_cast<const char*>(&list[first]),
                                      std::min(kPerShard, list.size() - first) * sizeof list[0]);
    }
    number -= ShardsFor(list.size());
  });
}

bool IsRigidShard(const v1::ParticleChunk& shard) {
  return shard.particles() == 0 && shard.columns_size() == 1 &&
         shard.columns(0).name().starts_with("rigid.memory.");
}

absl::Status DecodeRigidShard(const v1::ParticleChunk& shard, RigidState& state) {
  const std::string& bytes = shard.columns(0).values();
  bool is_read = false;
  ForEachList(state, [&](const char* name, auto& list) {
    if (shard.columns(0).name() != name || bytes.empty() || bytes.size() % sizeof list[0] != 0)
      return;
    const size_t first = list.size();
    list.resize(first + bytes.size() / sizeof list[0]);
    std::memcpy(static_cast<void*>(&list[first]), bytes.data(), bytes.size());
    is_read = true;
  });
  return is_read ? absl::OkStatus() : absl::DataLossError("its rigid bodies are not whole");
}

}  // namespace spindrift::server
