#include "gpu/partition/transport.h"

#include "gpu/device/stopwatch.h"

namespace spindrift {
namespace {

size_t BytesOf(const Packet& packet) { return packet.words * sizeof(uint32_t); }

bool IsLocal(const Packet& packet) {
  return packet.source != nullptr && packet.destination != nullptr;
}

template <class T>
std::string BytesOf(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class T>
T ValueAt(const std::string& bytes, size_t offset = 0) {
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

template <class T>
void AddEach(std::string& sums, const std::string& terms) {
  char* out = sums.data();
  const char* in = terms.data();
  for (size_t at = 0, end = std::min(sums.size(), terms.size()); at < end; at += sizeof(T)) {
    T sum = 0;
    T term = 0;
    std::memcpy(&sum, out + at, sizeof sum);
    std::memcpy(&term, in + at, sizeof term);
    sum += term;
    std::memcpy(out + at, &sum, sizeof sum);
  }
}

}  // namespace

Transport::Transport(std::vector<Device*> devices, Communicator* communicator)
    : devices_(std::move(devices)), communicator_(communicator), tally_(devices_) {
  for (Device* device : devices_) {
    staging_.try_emplace(device, *device);
    if (communicator != nullptr && communicator->CanAccess(*device)) device->PrepareForMpi();
    Device* first_of_kind =
        *std::ranges::find_if(devices_, [&](Device* other) { return other->CanAccess(*device); });
    first_of_kind->Connect(*device);
  }
}

bool Transport::is_all_gpus() const {
  return is_single_rank() && std::ranges::all_of(devices_, [&](const Device* device) {
           return device->is_async() && device->CanAccess(*devices_[0]);
         });
}

absl::Status Transport::Start(std::span<const Packet> packets) {
  const Stopwatch stopwatch;
  ++traffic_.exchanges;
  for (const Packet& packet : packets) {
    if (packet.source != nullptr) traffic_.sent_bytes += static_cast<int64_t>(BytesOf(packet));
  }
  if (!std::ranges::all_of(packets, IsLocal)) RETURN_IF_ERROR(StartRemote(packets));
  RETURN_IF_ERROR(CopyLocal(packets));
  traffic_.exchange_seconds += stopwatch.Seconds();
  return absl::OkStatus();
}

absl::Status Transport::CopyLocal(std::span<const Packet> packets) {
  for (const Packet& packet : packets) {
    if (!IsLocal(packet) || packet.destination->CanAccess(*packet.source)) continue;
    ASSIGN_OR_RETURN(const auto words,
                     staging_.at(packet.source).synchronous.Read(packet.from, packet.words));
    packet.destination->Upload(packet.to, words.data(), BytesOf(packet));
  }
  for (Device* device : devices_) {
    messages_.clear();
    for (const Packet& packet : packets) {
      if (packet.destination == device && IsLocal(packet) && device->CanAccess(*packet.source))
        messages_.push_back({packet.to, packet.source, packet.from, BytesOf(packet)});
    }
    device->Receive(messages_);
  }
  return absl::OkStatus();
}

absl::Status Transport::StartRemote(std::span<const Packet> packets) {
  size_t inbox_words = 0;
  for (auto& [device, staging] : staging_) staging.used = 0;
  for (const Packet& packet : packets) {
    if (packet.source == nullptr && !communicator_->CanAccess(*packet.destination))
      inbox_words += packet.words;
    if (packet.destination != nullptr || communicator_->CanAccess(*packet.source)) continue;
    Staging& staging = staging_.at(packet.source);
    if (staging.used == staging.outgoing.size()) staging.outgoing.emplace_back(*packet.source);
    staging.outgoing[staging.used++].Download(packet.from, packet.words);
  }
  // Messages between ranks are not ordered with the devices' queues, so those must be drained
  // first.
  for (auto& [device, staging] : staging_) {
    RETURN_IF_ERROR(device->Sync());
    staging.used = 0;
  }
  inbox_.resize(inbox_words);
  uint32_t* next = inbox_.data();
  for (const Packet& packet : packets) {
    if (packet.source != nullptr) continue;
    const bool is_direct = communicator_->CanAccess(*packet.destination);
    if (!is_direct) incoming_.push_back(packet);
    communicator_->Receive(packet.other_rank,
                           is_direct ? packet.to : std::exchange(next, next + packet.words),
                           BytesOf(packet));
  }
  for (const Packet& packet : packets) {
    if (packet.destination != nullptr) continue;
    Staging& staging = staging_.at(packet.source);
    communicator_->Send(packet.other_rank,
                        communicator_->CanAccess(*packet.source)
                            ? packet.from
                            : staging.outgoing[staging.used++].values().data(),
                        BytesOf(packet));
  }
  return absl::OkStatus();
}

absl::Status Transport::Finish() {
  for (Device* device : devices_) device->AwaitMessages();
  if (is_single_rank()) return absl::OkStatus();
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(communicator_->AwaitReceived());
  const uint32_t* next = inbox_.data();
  for (const Packet& packet : incoming_)
    packet.destination->Upload(packet.to, std::exchange(next, next + packet.words),
                               BytesOf(packet));
  incoming_.clear();
  traffic_.exchange_seconds += stopwatch.Seconds();
  return absl::OkStatus();
}

absl::Status Transport::AwaitSent() {
  if (is_single_rank()) return absl::OkStatus();
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(communicator_->AwaitSent());
  traffic_.exchange_seconds += stopwatch.Seconds();
  return absl::OkStatus();
}

void Transport::CountCollective(size_t summed_bytes) {
  ++traffic_.sums;
  traffic_.summed_bytes += static_cast<int64_t>(summed_bytes);
}

absl::Status Transport::TimedAllReduce(
    std::string& value, absl::FunctionRef<void(std::string&, const std::string&)> merge) {
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(AllReduce(*communicator_, value, merge));
  traffic_.wait_seconds += stopwatch.Seconds();
  return absl::OkStatus();
}

absl::StatusOr<Tally> Transport::ReduceTallies() {
  tally_.Take();
  return ReduceTallies(tally_);
}

absl::StatusOr<Tally> Transport::ReduceTallies(PendingTally& taken) {
  ASSIGN_OR_RETURN(const Tally total, taken.Await());
  CountCollective(sizeof total);
  if (is_single_rank()) return total;
  std::string bytes = BytesOf<Tally>({&total, 1});
  RETURN_IF_ERROR(TimedAllReduce(bytes, [](std::string& all, const std::string& more) {
    auto sum = ValueAt<Tally>(all);
    sum.Add(ValueAt<Tally>(more));
    all = BytesOf<Tally>({&sum, 1});
  }));
  return ValueAt<Tally>(bytes);
}

absl::StatusOr<int64_t> Transport::AllReduceSum(int64_t own) {
  CountCollective(sizeof own);
  if (is_single_rank()) return own;
  std::string bytes = BytesOf<int64_t>({&own, 1});
  RETURN_IF_ERROR(TimedAllReduce(bytes, AddEach<uint64_t>));
  return ValueAt<int64_t>(bytes);
}

absl::Status Transport::AllReduceSum(Device& device, uint32_t* words, int32_t count,
                                     bool are_counts) {
  if (count == 0) return absl::OkStatus();
  CountCollective(count * sizeof(uint32_t));
  if (is_single_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto own, staging_.at(&device).synchronous.Read(words, count));
  std::string bytes = BytesOf(own);
  RETURN_IF_ERROR(TimedAllReduce(bytes, are_counts ? AddEach<uint64_t> : AddEach<uint32_t>));
  device.Upload(words, bytes.data(), bytes.size());
  return absl::OkStatus();
}

}  // namespace spindrift
