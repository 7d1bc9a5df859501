// An array that is replicated on every device of a rank. The first device holds the primary copy.
// Each rank has a primary copy of its own, and does the same work on it.
#pragma once

#include "gpu/device/buffer.h"
#include "gpu/particles/column_kernels.h"
#include "gpu/partition/transport.h"

namespace spindrift {

template <class T>
class Replicated {
 public:
  Replicated(std::span<Device* const> devices, Transport& transport)
      : devices_(devices), transport_(transport), inbox_(*devices[0]) {
    for (Device* device : devices) copies_.emplace_back(*device);
  }

  void Assign(const std::vector<T>& values) {
    words_ = static_cast<int32_t>(values.size() * sizeof(T) / sizeof(uint32_t));
    for (Buffer<T>& copy : copies_) copy.Assign(values);
  }

  // Resizes every copy, and discards the values.
  void Resize(int64_t count) {
    words_ = static_cast<int32_t>(count * sizeof(T) / sizeof(uint32_t));
    for (Buffer<T>& copy : copies_) copy.Reserve(count);
  }

  Out<T> on(int device) { return copies_[device]; }

  // Copies the primary copy to a buffer on the same device.
  void CopyTo(Buffer<T>& to) {
    to.Reserve(words_ * sizeof(uint32_t) / sizeof(T));
    if (words_ > 0) devices_[0]->Copy(to.data(), Words(0), words_ * sizeof(uint32_t));
  }

  // Between BeginMerge and Merge, each device writes some elements of its copy, or adds to some
  // 64-bit counts. Merge sums the copies of all devices and ranks into the primary copy. Elements
  // that nothing writes become zero, except with a single device, where they keep their values.
  void BeginMerge() {
    if (copies_.size() > 1 || !transport_.is_single_rank()) Clear();
  }
  absl::Status Merge() {
    const int64_t stride = words_;
    inbox_.Reserve(stride * (copies_.size() - 1));
    RETURN_IF_ERROR(Deliver([&](size_t i) {
      return Packet{devices_[i], Words(i), devices_[0], inbox_.data() + (i - 1) * stride, words_};
    }));
    for (size_t i = 1; i < copies_.size(); ++i) {
      uint32_t* arrived = inbox_.data() + (i - 1) * stride;
      if constexpr (std::is_same_v<T, int64_t>) {
        devices_[0]->Launch("partition.merge", {0, words_ / 2},
                            AddCounts{{reinterpret_cast<int64_t*>(arrived)}, on(0)});
      } else {
        devices_[0]->Launch("partition.merge", {0, words_}, AddColumn{{arrived}, {Words(0)}});
      }
    }
    return transport_.AllReduceSum(*devices_[0], Words(0), words_, std::is_same_v<T, int64_t>);
  }

  void Clear() {
    for (size_t i = 0; i < copies_.size(); ++i)
      devices_[i]->Launch("partition.clear", {0, words_}, ClearColumn{{Words(i)}});
  }

  // Copies the primary copy to the rank's other devices.
  absl::Status Broadcast() {
    return Deliver([&](size_t i) {
      return Packet{devices_[0], Words(0), devices_[i], Words(i), words_};
    });
  }

 private:
  // Exchanges one packet for each device but the first, all in one round.
  template <class PacketFor>
  absl::Status Deliver(const PacketFor& packet_for) {
    if (copies_.size() == 1 || words_ == 0) return absl::OkStatus();
    packets_.clear();
    for (size_t i = 1; i < copies_.size(); ++i) packets_.push_back(packet_for(i));
    return transport_.Deliver(packets_);
  }

  uint32_t* Words(size_t device) { return reinterpret_cast<uint32_t*>(copies_[device].data()); }

  std::span<Device* const> devices_;
  Transport& transport_;
  std::vector<Buffer<T>> copies_;
  Buffer<uint32_t> inbox_;
  std::vector<Packet> packets_;
  int32_t words_ = 0;
};

}  // namespace spindrift
