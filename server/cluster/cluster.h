// The ranks that a launcher has started as one server. The first serves the clients, and has the
// others step their parts of its sessions. Thread-safe.
//
// A thread on each keeps in touch with the first. Where one falls silent, the process that notices
// ends, and the launcher or the silence then ends the rest.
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
  // Once, on every rank.
  static absl::StatusOr<std::unique_ptr<Cluster>> Join(absl::Duration patience);
  // Every channel must be gone. On the first rank, this dismisses the others.
  ~Cluster();

  const Mpi::Place& place() const { return mpi_->place(); }

  // For the first rank. The others each get the far end of the channel from AwaitChannel.
  void AwaitOthers() const;
  std::unique_ptr<Channel> OpenChannel(int ranks);

  // For the others. The second returns null once they are dismissed.
  void ReportReady();
  std::unique_ptr<Channel> AwaitChannel();

 private:
  struct Note {
    enum Kind : int32_t { kAlive, kReady, kChannel, kDismissed };
    Kind kind = kAlive;
    int32_t tag = 0, ranks = 0;
    // Of the sender, which must be this one's.
    std::array<char, 32> release = {};
  };

  Cluster(std::unique_ptr<Mpi> mpi, absl::Duration patience);
  void Tell(int to, Note note);
  void TellAll(const Note& note);
  // Returns whom it has heard from.
  std::optional<int> Listen();
  void KeepInTouch();

  const std::unique_ptr<Mpi> mpi_;
  const absl::Duration patience_;
  mutable absl::Mutex mutex_;
  std::vector<std::pair<Mpi::Request*, std::unique_ptr<Note>>> sent_ ABSL_GUARDED_BY(mutex_);
  std::deque<Note> channels_ ABSL_GUARDED_BY(mutex_);
  int ready_ ABSL_GUARDED_BY(mutex_) = 1;
  int next_tag_ ABSL_GUARDED_BY(mutex_) = 1;
  std::atomic<bool> ends_ = false;
  std::thread thread_;
};

}  // namespace spindrift::server
