// How partitions reach each other: by peer copies between devices of a kind, through the host
// between others, and by messages between ranks.
//
// Every rank makes the same calls in the same order. Alone, a rank has nobody to talk to.
#pragma once

#include <deque>
#include <span>

#include "gpu/device/pending_tally.h"
#include "gpu/partition/communicator.h"
#include "gpu/partition/rank_layout.h"

namespace spindrift {

// Words to move from one device's memory to another's. Where one end is on another rank, its device
// is null.
struct Packet {
  Device* source;
  const uint32_t* from;
  Device* destination;
  uint32_t* to;
  int32_t words;
  int other_rank = 0;
};

struct Traffic {
  // Spent on parcels, and on what every rank must take part in.
  double exchange_seconds = 0, wait_seconds = 0;
  // Rounds of parcels, and the bytes that this rank's partitions sent in them.
  int64_t exchanges = 0, sent_bytes = 0;
  // The others, and the bytes that this rank brought to them.
  int64_t sums = 0, summed_bytes = 0;
};

class Transport {
 public:
  // `communicator` is null for a rank that is alone. It and the devices must outlive this.
  explicit Transport(std::vector<Device*> devices, Communicator* communicator = nullptr);

  RankLayout rank_layout() const {
    return communicator_ == nullptr ? RankLayout{}
                                    : RankLayout{communicator_->rank(), communicator_->size()};
  }
  bool is_alone() const { return communicator_ == nullptr; }
  // Of what every rank has a copy of, only this one's counts.
  bool is_first() const { return rank_layout().rank == 0; }

  // Whether other work can go on between Start and Finish.
  bool takes_time() const { return !is_alone() || (devices_.size() > 1 && is_all_gpus()); }
  // Whether they can exchange parcels with no wait by the host.
  bool is_all_gpus() const;

  // The copies see all work queued before. Work queued between the two calls may touch neither end.
  // Work queued after may read `to`, and may reuse `from` unless that went to another rank.
  absl::Status Start(std::span<const Packet> packets);
  absl::Status Finish();
  absl::Status Deliver(std::span<const Packet> packets) {
    RETURN_IF_ERROR(Start(packets));
    return Finish();
  }
  // Once this returns, what was sent to other ranks may be reused too.
  absl::Status Reclaim();

  // Waits for every device of every rank, and combines their tallies.
  absl::StatusOr<Tally> Collect();
  // The same for tallies that have been taken already.
  absl::StatusOr<Tally> Collect(PendingTally& taken);

  // Each rank gets all the ranks' items, in the same order.
  template <class T>
  absl::Status Gather(std::vector<T>& items) {
    static_assert(std::is_trivially_copyable_v<T>);
    Count(std::span(items).size_bytes());
    if (is_alone()) return absl::OkStatus();
    std::string bytes(reinterpret_cast<const char*>(items.data()), std::span(items).size_bytes());
    RETURN_IF_ERROR(Pool(bytes, [](std::string& all, const std::string& more) { all += more; }));
    items.resize(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(items.data()), bytes.size());
    return absl::OkStatus();
  }
  absl::StatusOr<int64_t> Sum(int64_t own);
  // Each rank's array becomes the sum of them all: as 64-bit counts, or else word by word.
  absl::Status Sum(Device& device, uint32_t* words, int32_t count, bool are_counts);

  // Since the last call.
  Traffic TakeTraffic() { return std::exchange(traffic_, {}); }

 private:
  // The host's end of parcels that the team cannot take from a device or put on it.
  struct Staging {
    explicit Staging(Device& device) : passing(device) {}

    HostBuffer<uint32_t> passing;
    std::deque<HostBuffer<uint32_t>> leaving;
    size_t used = 0;
  };

  void Count(size_t summed_bytes);
  absl::Status Pool(std::string& value,
                    absl::FunctionRef<void(std::string&, const std::string&)> merge);
  absl::Status CopyLocal(std::span<const Packet> packets);
  absl::Status StartRemote(std::span<const Packet> packets);

  std::vector<Device*> devices_;
  Communicator* communicator_;
  std::map<Device*, Staging> staging_;
  PendingTally tally_;
  std::vector<Device::Message> messages_;
  std::vector<Packet> arriving_;
  std::vector<uint32_t> inbox_;
  Traffic traffic_;
};

}  // namespace spindrift
