// One session's messages between the ranks that it spans. One thread at a time.
//
// A rank that gives up, for whatever reason, sends each of the others an empty message, which
// nothing else is. One that meets it gives up in turn, so none waits for ever. Each then takes in
// what was still on its way, and no message outlives the memory that it is about.
#pragma once

#include <optional>
#include <vector>

#include "gpu/partition/team.h"
#include "server/cluster/mpi.h"

namespace spindrift::server {

class Channel final : public Team {
 public:
  static constexpr int kTags = 2;

  // Among the first `ranks` ranks, with the tags from `tag` on.
  Channel(Mpi& mpi, int tag, int ranks) : mpi_(mpi), tag_(tag), has_left_(ranks) {}
  ~Channel() override { Leave(absl::OkStatus()).IgnoreError(); }

  int rank() const override { return mpi_.place().rank; }
  int size() const override { return static_cast<int>(has_left_.size()); }
  bool Reaches(const Device& device) const override;
  void Send(int to, const void* memory, size_t bytes) override;
  void Receive(int from, void* memory, size_t bytes) override;
  absl::Status AwaitReceived() override;
  absl::Status AwaitSent() override;
  void Post(int to, std::string letter) override;
  absl::StatusOr<std::string> Take(int from) override;

  // For the other ranks, which then interrupt their work. An interrupt also ends the waits above.
  bool HasFirstRankLeft();
  // Waits until all have left. Returns `cause`, unless this rank left only because another did;
  // then the first rank gets that one's cause.
  absl::Status Leave(const absl::Status& cause);

 private:
  struct Sending {
    Mpi::Request* request;
    std::unique_ptr<std::string> letter;
  };
  struct Receiving {
    Mpi::Request* request;
    int from;
  };

  bool Fits(size_t bytes);
  bool MustLeave();
  void SendOwned(int to, int tag, std::string bytes);
  // These drop the requests that are finished, and return whether that is all of them.
  bool TestSends();
  bool TestReceives();
  std::string ReceiveNext(int from, int tag);
  absl::Status Abandon();

  Mpi& mpi_;
  const int tag_;
  std::vector<Sending> sends_;
  std::vector<Receiving> receives_;
  std::vector<bool> has_left_;
  bool is_abandoned_ = false;
  absl::Status fault_;
  // Set once this rank has left.
  std::optional<absl::Status> outcome_;
};

}  // namespace spindrift::server
