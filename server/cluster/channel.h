// One session's messages between the ranks that it spans. One thread at a time may use it.
//
// A rank that leaves, for whatever reason, sends each of the others an empty message; no other
// message is empty. A rank that receives one leaves too, so none waits for ever. Each rank then
// drains what was still in flight, so that no message outlives its buffer.
#pragma once

#include <optional>
#include <vector>

#include "gpu/partition/communicator.h"
#include "server/cluster/mpi.h"

namespace spindrift::server {

class Channel final : public Communicator {
 public:
  static constexpr int kTags = 2;

  // Connects the first `ranks` ranks, using kTags tags from `tag` on.
  Channel(Mpi& mpi, int tag, int ranks) : mpi_(mpi), tag_(tag), has_left_(ranks) {}
  ~Channel() override { Leave(absl::OkStatus()).IgnoreError(); }

  int rank() const override { return mpi_.topology().rank; }
  int size() const override { return static_cast<int>(has_left_.size()); }
  bool CanAccess(const Device& device) const override;
  void Send(int to, const void* memory, size_t bytes) override;
  void Receive(int from, void* memory, size_t bytes) override;
  absl::Status AwaitReceived() override;
  absl::Status AwaitSent() override;
  void Post(int to, std::string message) override;
  absl::StatusOr<std::string> Take(int from) override;

  // The other ranks poll this, and interrupt their work once it is true. An interrupt also ends the
  // waits above.
  bool HasFirstRankLeft();
  // Waits until every rank has left. Returns `cause`, except that if the first rank left only
  // because another did, it gets that rank's cause.
  absl::Status Leave(const absl::Status& cause);

 private:
  struct Sending {
    Mpi::Request* request;
    std::unique_ptr<std::string> message;
  };
  struct Receiving {
    Mpi::Request* request;
    int from;
  };

  bool Fits(size_t bytes);
  bool MustLeave();
  void SendOwned(int to, int tag, std::string bytes);
  // These drop the finished requests, and return whether none is left.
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
