#include "server/ranks/follower_group.h"

#include "gpu/simulation/seeding.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/scene_walk.h"
#include "server/frame/rigid_shards.h"

namespace spindrift::server {

absl::Status FollowerGroup::Broadcast(const v1::RankOrder& order) {
  const std::string message = order.SerializeAsString();
  for (int rank = 1; rank < channel_->size(); ++rank) {
    channel_->Post(rank, message);
    RETURN_IF_ERROR(channel_->AwaitSent());
  }
  return absl::OkStatus();
}

absl::Status FollowerGroup::SendAsset(const std::string& name) {
  ASSIGN_OR_RETURN(const std::filesystem::path path, assets_.Find(name));
  ASSIGN_OR_RETURN(const wire::Descriptor file, wire::OpenToRead(path));
  v1::RankOrder order;
  v1::UploadAssetRequest& piece = *order.mutable_asset();
  piece.set_sha256(name);
  piece.set_size(static_cast<int64_t>(std::filesystem::file_size(path)));
  do {
    piece.set_offset(piece.offset() + std::ssize(piece.data()));
    piece.clear_data();
    RETURN_IF_ERROR(wire::ReadSome(file, path, wire::kChunkBytes, *piece.mutable_data()));
    RETURN_IF_ERROR(Broadcast(order));
  } while (piece.data().size() == wire::kChunkBytes);
  return absl::OkStatus();
}

absl::Status FollowerGroup::SendTake(const std::shared_ptr<const Take>& take) {
  if (std::exchange(take_, take) == take) return absl::OkStatus();
  for (const std::string& name : wire::AssetsOf(take->scene())) {
    if (sent_assets_.insert(name).second) RETURN_IF_ERROR(SendAsset(name));
  }
  v1::RankOrder order;
  *order.mutable_take()->mutable_scene() = take->scene();
  order.mutable_take()->set_revision(take->revision());
  return Broadcast(order);
}

absl::Status FollowerGroup::Scatter(HostParticles& particles) {
  const Model& model = take_->base();
  const RankLayout layout{0, channel_->size()};
  std::vector<std::vector<int64_t>> rows(layout.ranks);
  for (int64_t row = 0; row < particles.count; ++row) {
    if (IsOnEveryRank(model.objects[particles.Get(model.core.object, row)])) {
      for (std::vector<int64_t>& each : rows) each.push_back(row);
    } else {
      rows[layout.RankOf(particles.Get(model.core.id, row))].push_back(row);
    }
  }
  for (int rank = 1; rank < layout.ranks; ++rank) {
    if (rows[rank].empty()) continue;
    HostParticles subset;
    AppendRows(particles, rows[rank], subset);
    v1::RankOrder order;
    order.set_rows(PackRows(subset, 0, subset.count));
    channel_->Post(rank, order.SerializeAsString());
    RETURN_IF_ERROR(channel_->AwaitSent());
  }
  KeepRows(rows[0], particles);
  return absl::OkStatus();
}

absl::Status FollowerGroup::Start(const v1::SessionOptions& options, const State* state) {
  v1::RankOrder order;
  for (int32_t i = 0; state != nullptr && i < CountRigidShards(state->rigid.get()); ++i) {
    EncodeRigidShard(*state->rigid, i, *order.mutable_rigid_shard());
    RETURN_IF_ERROR(Broadcast(order));
  }
  *order.mutable_start()->mutable_options() = options;
  if (state != nullptr)
    DescribeState(take_->scene(), *state, *order.mutable_start()->mutable_state());
  return Broadcast(order);
}

absl::Status FollowerGroup::Advance(std::optional<int32_t> revise_for) {
  v1::RankOrder order;
  v1::RankOrder::Advance& advance = *order.mutable_advance();
  if (revise_for) advance.set_revise_for(*revise_for);
  return Broadcast(order);
}

absl::Status FollowerGroup::Stop() {
  v1::RankOrder order;
  order.mutable_stop();
  return Broadcast(order);
}

absl::Status FollowerGroup::AskForSnapshots() {
  v1::RankOrder order;
  order.mutable_snapshot();
  return Broadcast(order);
}

absl::Status FollowerGroup::Gather(v1::FrameHeader& header, StoredParticles& stored) {
  for (int rank = 1; rank < channel_->size(); ++rank) {
    ASSIGN_OR_RETURN(const std::string message, channel_->Take(rank));
    v1::RankSnapshot theirs;
    theirs.ParseFromString(message);
    header.mutable_partition_particles()->MergeFrom(theirs.partition_particles());
    for (int64_t taken = 0; taken < theirs.shown() + theirs.hidden();) {
      ASSIGN_OR_RETURN(const std::string rows, channel_->Take(rank));
      RETURN_IF_ERROR(stored.Add(rows, /*are_hidden=*/taken >= theirs.shown()));
      taken += CountPacked(rows);
    }
  }
  return absl::OkStatus();
}

}  // namespace spindrift::server
