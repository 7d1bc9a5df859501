// The ranks that a launcher has started as one server. The first rank serves the clients, and has
// the others step their parts of its sessions. Thread-safe.
//
// A thread on each rank exchanges heartbeats with the first rank. A process that misses them for
// too long exits, and the launcher or the missing heartbeats then end the rest.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <thread>

#include <absl/synchronization/mutex.h>

#include "server/cluster/channel.h"

namespace spindrift::server {

class Cluster {
 public:
  // Whether mpirun or srun has started this process as one of several.
  static bool IsLaunched();
  // Call it once, on every rank. `timeout` is how long a rank may be silent.
  static absl::StatusOr<std::unique_ptr<Cluster>> Join(absl::Duration timeout);
  // Every channel must have been destroyed. On the first rank, this tells the others to shut down.
  ~Cluster();

  const Mpi::Topology& topology() const { return mpi_->topology(); }

  // These two are for the first rank. The others get their ends of a channel from AwaitChannel.
  void AwaitOthers() const;
  std::unique_ptr<Channel> OpenChannel(int ranks);

  // These two are for the other ranks. AwaitChannel returns null once they are told to shut down.
  void ReportReady();
  std::unique_ptr<Channel> AwaitChannel();

 private:
  struct ControlMessage {
    enum Kind : int32_t { kHeartbeat, kReady, kChannel, kShutdown };
    Kind kind = kHeartbeat;
    int32_t tag = 0, ranks = 0;
    // The sender's release, which must be the same as the receiver's.
    std::array<char, 32> release = {};
  };

  Cluster(std::unique_ptr<Mpi> mpi, absl::Duration timeout);
  void SendControl(int to, ControlMessage control);
  void Broadcast(const ControlMessage& control);
  // Handles one control message, if one has arrived, and returns its sender.
  std::optional<int> ReceiveControl();
  void RunHeartbeat();

  const std::unique_ptr<Mpi> mpi_;
  const absl::Duration timeout_;
  mutable absl::Mutex mutex_;
  std::vector<std::pair<Mpi::Request*, std::unique_ptr<ControlMessage>>> sent_
      ABSL_GUARDED_BY(mutex_);
  std::deque<ControlMessage> channels_ ABSL_GUARDED_BY(mutex_);
  int ready_ ABSL_GUARDED_BY(mutex_) = 1;
  int next_tag_ ABSL_GUARDED_BY(mutex_) = 1;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace spindrift::server
