#include "server/cluster/crew.h"

#include "gpu/model/seeding.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/scene_walk.h"
#include "server/session/rigid_shards.h"

namespace spindrift::server {

absl::Status Crew::TellAll(const v1::RankOrder& order) {
  const std::string letter = order.SerializeAsString();
  for (int rank = 1; rank < channel_->size(); ++rank) {
    channel_->Post(rank, letter);
    RETURN_IF_ERROR(channel_->AwaitSent());
  }
  return absl::OkStatus();
}

absl::Status Crew::SendAsset(const std::string& name) {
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
    RETURN_IF_ERROR(TellAll(order));
  } while (piece.data().size() == wire::kChunkBytes);
  return absl::OkStatus();
}

absl::Status Crew::Share(const std::shared_ptr<const Take>& take) {
  if (std::exchange(take_, take) == take) return absl::OkStatus();
  for (const std::string& name : wire::AssetsOf(take->scene())) {
    if (sent_assets_.insert(name).second) RETURN_IF_ERROR(SendAsset(name));
  }
  v1::RankOrder order;
  *order.mutable_take()->mutable_scene() = take->scene();
  order.mutable_take()->set_revision(take->revision());
  return TellAll(order);
}

absl::Status Crew::Deal(HostParticles& particles) {
  const Model& model = take_->base();
  const Hand hand{0, channel_->size()};
  std::vector<std::vector<int64_t>> rows(hand.ranks);
  for (int64_t row = 0; row < particles.count; ++row) {
    if (IsOnEveryRank(model.objects[particles.Get(model.core.object, row)])) {
      for (std::vector<int64_t>& each : rows) each.push_back(row);
    } else {
      rows[hand.RankOf(particles.Get(model.core.id, row))].push_back(row);
    }
  }
  for (int rank = 1; rank < hand.ranks; ++rank) {
    if (rows[rank].empty()) continue;
    HostParticles share;
    AppendRows(particles, rows[rank], share);
    v1::RankOrder order;
    order.set_rows(PackRows(share, 0, share.count));
    channel_->Post(rank, order.SerializeAsString());
    RETURN_IF_ERROR(channel_->AwaitSent());
  }
  KeepRows(rows[0], particles);
  return absl::OkStatus();
}

absl::Status Crew::Start(const v1::SessionOptions& options, const State* state) {
  v1::RankOrder order;
  for (int32_t i = 0; state != nullptr && i < CountRigidShards(state->rigid.get()); ++i) {
    EncodeRigidShard(*state->rigid, i, *order.mutable_rigid_shard());
    RETURN_IF_ERROR(TellAll(order));
  }
  *order.mutable_start()->mutable_options() = options;
  if (state != nullptr)
    DescribeState(take_->scene(), *state, *order.mutable_start()->mutable_state());
  return TellAll(order);
}

absl::Status Crew::Advance(std::optional<int32_t> revise_for) {
  v1::RankOrder order;
  v1::RankOrder::Advance& advance = *order.mutable_advance();
  if (revise_for) advance.set_revise_for(*revise_for);
  return TellAll(order);
}

absl::Status Crew::Stop() {
  v1::RankOrder order;
  order.mutable_stop();
  return TellAll(order);
}

absl::Status Crew::AskForSnapshots() {
  v1::RankOrder order;
  order.mutable_snapshot();
  return TellAll(order);
}

absl::Status Crew::Collect(v1::FrameHeader& header, StoredParticles& stored) {
  for (int rank = 1; rank < channel_->size(); ++rank) {
    ASSIGN_OR_RETURN(const std::string letter, channel_->Take(rank));
    v1::RankSnapshot theirs;
    theirs.ParseFromString(letter);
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
