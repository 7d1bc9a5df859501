#include "gpu/partition/transport.h"

#include "gpu/device/stopwatch.h"

namespace spindrift {
namespace {

size_t BytesOf(const Parcel& parcel) { return parcel.words * sizeof(uint32_t); }

bool IsLocal(const Parcel& parcel) {
  return parcel.source != nullptr && parcel.destination != nullptr;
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

Transport::Transport(std::vector<Device*> devices, Team* team)
    : devices_(std::move(devices)), team_(team), tally_(devices_) {
  for (Device* device : devices_) {
    staging_.try_emplace(device, *device);
    if (team != nullptr && team->Reaches(*device)) device->ShareWithRanks();
    Device* first_of_kind =
        *std::ranges::find_if(devices_, [&](Device* other) { return other->Reaches(*device); });
    first_of_kind->Connect(*device);
  }
}

bool Transport::is_all_gpus() const {
  return is_alone() && std::ranges::all_of(devices_, [&](const Device* device) {
           return device->works_later() && device->Reaches(*devices_[0]);
         });
}

absl::Status Transport::Start(std::span<const Parcel> parcels) {
  const Stopwatch stopwatch;
  ++traffic_.exchanges;
  for (const Parcel& parcel : parcels) {
    if (parcel.source != nullptr) traffic_.sent_bytes += static_cast<int64_t>(BytesOf(parcel));
  }
  if (!std::ranges::all_of(parcels, IsLocal)) RETURN_IF_ERROR(StartRemote(parcels));
  RETURN_IF_ERROR(CopyLocal(parcels));
  traffic_.exchange_seconds += stopwatch.Seconds();
  return absl::OkStatus();
}

absl::Status Transport::CopyLocal(std::span<const Parcel> parcels) {
  for (const Parcel& parcel : parcels) {
    if (!IsLocal(parcel) || parcel.destination->Reaches(*parcel.source)) continue;
    ASSIGN_OR_RETURN(const auto words,
                     staging_.at(parcel.source).passing.Read(parcel.from, parcel.words));
    parcel.destination->Upload(parcel.to, words.data(), BytesOf(parcel));
  }
  for (Device* device : devices_) {
    messages_.clear();
    for (const Parcel& parcel : parcels) {
      if (parcel.destination == device && IsLocal(parcel) && device->Reaches(*parcel.source))
        messages_.push_back({parcel.to, parcel.source, parcel.from, BytesOf(parcel)});
    }
    device->Receive(messages_);
  }
  return absl::OkStatus();
}

absl::Status Transport::StartRemote(std::span<const Parcel> parcels) {
  size_t inbox_words = 0;
  for (auto& [device, staging] : staging_) staging.used = 0;
  for (const Parcel& parcel : parcels) {
    if (parcel.source == nullptr && !team_->Reaches(*parcel.destination))
      inbox_words += parcel.words;
    if (parcel.destination != nullptr || team_->Reaches(*parcel.source)) continue;
    Staging& staging = staging_.at(parcel.source);
    if (staging.used == staging.leaving.size()) staging.leaving.emplace_back(*parcel.source);
    staging.leaving[staging.used++].Download(parcel.from, parcel.words);
  }
  // Messages know nothing of the devices' queues.
  for (auto& [device, staging] : staging_) {
    RETURN_IF_ERROR(device->Sync());
    staging.used = 0;
  }
  inbox_.resize(inbox_words);
  uint32_t* next = inbox_.data();
  for (const Parcel& parcel : parcels) {
    if (parcel.source != nullptr) continue;
    const bool is_direct = team_->Reaches(*parcel.destination);
    if (!is_direct) arriving_.push_back(parcel);
    team_->Receive(parcel.other_rank,
                   is_direct ? parcel.to : std::exchange(next, next + parcel.words),
                   BytesOf(parcel));
  }
  for (const Parcel& parcel : parcels) {
    if (parcel.destination != nullptr) continue;
    Staging& staging = staging_.at(parcel.source);
    team_->Send(parcel.other_rank,
                team_->Reaches(*parcel.source) ? parcel.from
                                               : staging.leaving[staging.used++].values().data(),
                BytesOf(parcel));
  }
  return absl::OkStatus();
}

absl::Status Transport::Finish() {
  for (Device* device : devices_) device->AwaitMessages();
  if (is_alone()) return absl::OkStatus();
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(team_->AwaitReceived());
  const uint32_t* next = inbox_.data();
  for (const Parcel& parcel : arriving_)
    parcel.destination->Upload(parcel.to, std::exchange(next, next + parcel.words),
                               BytesOf(parcel));
  arriving_.clear();
  traffic_.exchange_seconds += stopwatch.Seconds();
  return absl::OkStatus();
}

absl::Status Transport::Reclaim() {
  if (is_alone()) return absl::OkStatus();
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(team_->AwaitSent());
  traffic_.exchange_seconds += stopwatch.Seconds();
  return absl::OkStatus();
}

void Transport::Count(size_t summed_bytes) {
  ++traffic_.sums;
  traffic_.summed_bytes += static_cast<int64_t>(summed_bytes);
}

absl::Status Transport::Pool(std::string& value,
                             absl::FunctionRef<void(std::string&, const std::string&)> merge) {
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(Combine(*team_, value, merge));
  traffic_.wait_seconds += stopwatch.Seconds();
  return absl::OkStatus();
}

absl::StatusOr<Tally> Transport::Collect() {
  tally_.Take();
  return Collect(tally_);
}

absl::StatusOr<Tally> Transport::Collect(PendingTally& taken) {
  ASSIGN_OR_RETURN(const Tally total, taken.Await());
  Count(sizeof total);
  if (is_alone()) return total;
  std::string bytes = BytesOf<Tally>({&total, 1});
  RETURN_IF_ERROR(Pool(bytes, [](std::string& all, const std::string& more) {
    auto sum = ValueAt<Tally>(all);
    sum.Add(ValueAt<Tally>(more));
    all = BytesOf<Tally>({&sum, 1});
  }));
  return ValueAt<Tally>(bytes);
}

absl::StatusOr<int64_t> Transport::Sum(int64_t own) {
  Count(sizeof own);
  if (is_alone()) return own;
  std::string bytes = BytesOf<int64_t>({&own, 1});
  RETURN_IF_ERROR(Pool(bytes, AddEach<uint64_t>));
  return ValueAt<int64_t>(bytes);
}

absl::Status Transport::Sum(Device& device, uint32_t* words, int32_t count, bool are_counts) {
  if (count == 0) return absl::OkStatus();
  Count(count * sizeof(uint32_t));
  if (is_alone()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto own, staging_.at(&device).passing.Read(words, count));
  std::string bytes = BytesOf(own);
  RETURN_IF_ERROR(Pool(bytes, are_counts ? AddEach<uint64_t> : AddEach<uint32_t>));
  device.Upload(words, bytes.data(), bytes.size());
  return absl::OkStatus();
}

}  // namespace spindrift
