// The first rank's hold on the others that step a session with it. One thread at a time.
//
// Each order has them make the call to their simulations that the caller then makes to its own.
// After any error, on either side, only GiveUp and destruction are safe.
#pragma once

#include <set>

#include "server/cluster/cluster.h"
#include "server/session/snapshot.h"
#include "spindrift/v1/ranks.pb.h"

namespace spindrift::server {

class Crew {
 public:
  // Both must outlive it.
  Crew(Cluster& cluster, int ranks, const AssetStore& assets)
      : channel_(cluster.OpenChannel(ranks)), assets_(assets) {}

  Team& team() { return *channel_; }

  // Comes before the orders that need the take. It sends only what they lack.
  absl::Status Share(const std::shared_ptr<const Take>& take);
  // Sends each its part of these particles of the next start, and leaves this rank's.
  absl::Status Deal(HostParticles& particles);
  // `state` is what has been dealt. Null has them seed their own.
  absl::Status Start(const v1::SessionOptions& options, const State* state);
  absl::Status Advance(std::optional<int32_t> revise_for);
  absl::Status Stop();

  // These go before and after this rank's own snapshot. The second adds theirs to it.
  absl::Status AskForSnapshots();
  absl::Status Collect(v1::FrameHeader& header, StoredParticles& stored);

  // Returns the failure's real cause, which may have been on another rank.
  absl::Status GiveUp(const absl::Status& cause) { return channel_->Leave(cause); }

 private:
  absl::Status TellAll(const v1::RankOrder& order);
  absl::Status SendAsset(const std::string& name);

  const std::unique_ptr<Channel> channel_;
  const AssetStore& assets_;
  std::shared_ptr<const Take> take_;
  std::set<std::string> sent_assets_;
};

}  // namespace spindrift::server
