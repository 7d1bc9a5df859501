// The first rank's handle on the other ranks that step a session with it. One thread at a time may
// use it.
//
// Each order makes the followers call their simulations as the caller is about to call its own.
// After an error on either side, only Abort and destruction are safe.
#pragma once

#include <set>

#include "server/cluster/cluster.h"
#include "server/frame/snapshot.h"
#include "spindrift/v1/ranks.pb.h"

namespace spindrift::server {

class FollowerGroup {
 public:
  // `cluster` and `assets` must outlive the group.
  FollowerGroup(Cluster& cluster, int ranks, const AssetStore& assets)
      : channel_(cluster.OpenChannel(ranks)), assets_(assets) {}

  Communicator& communicator() { return *channel_; }

  // Call it before any order that needs the take. It sends only what the followers lack.
  absl::Status SendTake(const std::shared_ptr<const Take>& take);
  // Sends each follower its part of the particles for the next Start, and leaves this rank's part
  // in `particles`.
  absl::Status Scatter(HostParticles& particles);
  // `state` is the one whose particles were scattered. If it is null, each rank seeds its own.
  absl::Status Start(const v1::SessionOptions& options, const State* state);
  absl::Status Advance(std::optional<int32_t> revise_for);
  absl::Status Stop();

  // Call these before and after this rank takes its own snapshot. Gather adds the followers' to it.
  absl::Status AskForSnapshots();
  absl::Status Gather(v1::FrameHeader& header, StoredParticles& stored);

  // Returns the failure's real cause, which may have been on another rank.
  absl::Status Abort(const absl::Status& cause) { return channel_->Leave(cause); }

 private:
  absl::Status Broadcast(const v1::RankOrder& order);
  absl::Status SendAsset(const std::string& name);

  const std::unique_ptr<Channel> channel_;
  const AssetStore& assets_;
  std::shared_ptr<const Take> take_;
  std::set<std::string> sent_assets_;
};

}  // namespace spindrift::server
