// An asynchronous download of the tallies of one or more devices. Several of them can share one
// wait for the device.
#pragma once

#include <deque>

#include "gpu/device/buffer.h"

namespace spindrift {

class PendingTally {
 public:
  explicit PendingTally(std::span<Device* const> devices) {
    for (Device* device : devices) parts_.emplace_back(*device);
  }
  explicit PendingTally(Device& device) { parts_.emplace_back(device); }

  // Starts to download the tallies of the kernels launched so far, without waiting.
  void Take() {
    for (Part& part : parts_) {
      part.moved.Reserve(1);
      part.device.MoveTally(part.moved.data());
      part.copy.Download(part.moved.data(), 1);
    }
    is_pending_ = true;
  }
  // True between Take and Await.
  bool is_pending() const { return is_pending_; }
  // Discards a tally that has become stale.
  void Drop() { is_pending_ = false; }

  absl::StatusOr<Tally> Await() {
    is_pending_ = false;
    Tally total;
    for (Part& part : parts_) {
      ASSIGN_OR_RETURN(const auto tally, part.copy.Await());
      total.Add(tally[0]);
    }
    return total;
  }

 private:
  struct Part {
    explicit Part(Device& device) : device(device), moved(device), copy(device) {}

    Device& device;
    Buffer<Tally> moved;
    HostBuffer<Tally> copy;
  };

  std::deque<Part> parts_;
  bool is_pending_ = false;
};

}  // namespace spindrift
