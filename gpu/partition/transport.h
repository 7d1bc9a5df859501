// Moves data between partitions: by peer copies between devices of one kind, through the host
// between devices of different kinds, and by messages between ranks. It also provides the
// collective operations.
//
// Every rank must make the same calls in the same order. With a single rank, no message is sent.
#pragma once

#include <deque>
#include <span>

#include "gpu/device/pending_tally.h"
#include "gpu/partition/communicator.h"
#include "gpu/partition/rank_layout.h"

namespace spindrift {

// Words to move from one device's memory to another's. If one end is on another rank, that end's
// device is null and `other_rank` identifies the rank.
struct Packet {
  Device* source;
  const uint32_t* from;
  Device* destination;
  uint32_t* to;
  int32_t words;
  int other_rank = 0;
};

struct Traffic {
  // The time spent on exchanges of packets, and on collective operations.
  double exchange_seconds = 0, wait_seconds = 0;
  // The number of exchanges, and the bytes that this rank's partitions sent in them.
  int64_t exchanges = 0, sent_bytes = 0;
  // The number of collective operations, and the bytes that this rank contributed to them.
  int64_t sums = 0, summed_bytes = 0;
};

class Transport {
 public:
  // `communicator` is null if there is only one rank. It and the devices must outlive the
  // transport.
  explicit Transport(std::vector<Device*> devices, Communicator* communicator = nullptr);

  RankLayout rank_layout() const {
    return communicator_ == nullptr ? RankLayout{}
                                    : RankLayout{communicator_->rank(), communicator_->size()};
  }
  bool is_single_rank() const { return communicator_ == nullptr; }
  // Whether this is rank 0. Of anything that is replicated on every rank, only its copy is counted.
  bool is_root() const { return rank_layout().rank == 0; }

  // Whether other work can overlap with the transfers between Start and Finish.
  bool can_overlap() const { return !is_single_rank() || (devices_.size() > 1 && is_all_gpus()); }
  // Whether the devices can exchange packets without the host waiting for them. That takes a single
  // rank whose devices are asynchronous and all of one kind.
  bool is_all_gpus() const;

  // The copies are ordered after all the work queued before Start. Work queued between Start and
  // Finish may touch neither `from` nor `to`. Work queued after Finish may read `to`, and may reuse
  // `from` unless the packet went to another rank.
  absl::Status Start(std::span<const Packet> packets);
  absl::Status Finish();
  absl::Status Deliver(std::span<const Packet> packets) {
    RETURN_IF_ERROR(Start(packets));
    return Finish();
  }
  // Once this returns, the buffers that were sent to other ranks may be reused too.
  absl::Status AwaitSent();

  // Waits for every device of every rank, and combines their tallies.
  absl::StatusOr<Tally> ReduceTallies();
  // The same for tallies whose download has already been started.
  absl::StatusOr<Tally> ReduceTallies(PendingTally& taken);

  // Replaces `items` with the items of all ranks, in an order that is the same on every rank.
  template <class T>
  absl::Status AllGather(std::vector<T>& items) {
    static_assert(std::is_trivially_copyable_v<T>);
    CountCollective(std::span(items).size_bytes());
    if (is_single_rank()) return absl::OkStatus();
    std::string bytes(reinterpret_cast<const char*>(items.data()), std::span(items).size_bytes());
    RETURN_IF_ERROR(
        TimedAllReduce(bytes, [](std::string& all, const std::string& more) { all += more; }));
    items.resize(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(items.data()), bytes.size());
    return absl::OkStatus();
  }
  absl::StatusOr<int64_t> AllReduceSum(int64_t own);
  // Replaces each rank's array of `count` words with the elementwise sum over all ranks. The
  // elements are 64-bit integers if `are_counts` is set, and 32-bit words otherwise.
  absl::Status AllReduceSum(Device& device, uint32_t* words, int32_t count, bool are_counts);

  // Returns the traffic since the last call.
  Traffic TakeTraffic() { return std::exchange(traffic_, {}); }

 private:
  // Host buffers for one device's data, where a peer or the communicator cannot access the device's
  // memory directly.
  struct Staging {
    explicit Staging(Device& device) : synchronous(device) {}

    HostBuffer<uint32_t> synchronous;
    std::deque<HostBuffer<uint32_t>> outgoing;
    size_t used = 0;
  };

  void CountCollective(size_t summed_bytes);
  absl::Status TimedAllReduce(std::string& value,
                              absl::FunctionRef<void(std::string&, const std::string&)> merge);
  absl::Status CopyLocal(std::span<const Packet> packets);
  absl::Status StartRemote(std::span<const Packet> packets);

  std::vector<Device*> devices_;
  Communicator* communicator_;
  std::map<Device*, Staging> staging_;
  PendingTally tally_;
  std::vector<Device::Message> messages_;
  std::vector<Packet> incoming_;
  std::vector<uint32_t> inbox_;
  Traffic traffic_;
};

}  // namespace spindrift
