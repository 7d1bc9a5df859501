#include "gpu/device/buffer.h"
#include "gpu/partition/transport.h"

namespace spindrift {
namespace {

class LocalTransport final : public Transport {
 public:
  explicit LocalTransport(std::vector<Device*> devices) : devices_(std::move(devices)) {
    for (Device* device : devices_) staging_.try_emplace(device, *device);
  }

  absl::Status Deliver(std::span<const Parcel> parcels) override {
    links_.clear();
    for (const Parcel& parcel : parcels) {
      const Link link{parcel.source, parcel.destination};
      if (parcel.source != parcel.destination && parcel.destination->Reaches(*parcel.source) &&
          std::ranges::find(links_, link) == links_.end()) {
        links_.push_back(link);
      }
    }
    for (const auto& [source, destination] : links_) destination->WaitFor(*source);
    for (const Parcel& parcel : parcels) SD_TRY(Move(parcel));
    for (const auto& [source, destination] : links_) source->WaitFor(*destination);
    return absl::OkStatus();
  }

  absl::StatusOr<Tally> Collect() override {
    Tally total;
    for (Device* device : devices_) {
      SD_ASSIGN(const Tally tally, device->TakeTally());
      total.Add(tally);
    }
    return total;
  }

 private:
  using Link = std::pair<Device*, Device*>;

  absl::Status Move(const Parcel& parcel) {
    const size_t bytes = parcel.words * sizeof(uint32_t);
    if (parcel.destination->Reaches(*parcel.source)) {
      parcel.destination->Copy(parcel.to, *parcel.source, parcel.from, bytes);
    } else {
      SD_ASSIGN(const auto words, staging_.at(parcel.source).Read(parcel.from, parcel.words));
      parcel.destination->Upload(parcel.to, words.data(), bytes);
    }
    return absl::OkStatus();
  }

  std::vector<Device*> devices_;
  std::map<Device*, HostBuffer<uint32_t>> staging_;
  std::vector<Link> links_;
};

}  // namespace

std::unique_ptr<Transport> MakeLocalTransport(std::vector<Device*> devices) {
  return std::make_unique<LocalTransport>(std::move(devices));
}

}  // namespace spindrift
