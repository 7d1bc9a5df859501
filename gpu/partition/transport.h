// How partitions reach each other.
#pragma once

#include <memory>
#include <span>

#include "gpu/device/device.h"

namespace spindrift {

// Words to move from one device's memory to another's.
struct Parcel {
  Device* source;
  const uint32_t* from;
  Device* destination;
  uint32_t* to;
  int32_t words;
};

class Transport {
 public:
  virtual ~Transport() = default;

  // The copies see all work queued before, and work queued after may read `to` and reuse `from`.
  virtual absl::Status Deliver(std::span<const Parcel> parcels) = 0;

  // Waits for every device and combines their tallies.
  virtual absl::StatusOr<Tally> Collect() = 0;
};

// For devices in one process: peer copies between those of a kind, through the host otherwise.
std::unique_ptr<Transport> MakeLocalTransport(std::vector<Device*> devices);

}  // namespace spindrift
