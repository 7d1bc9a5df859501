// Divides a partition's groups into some that need no ghost, and so can be computed while ghosts
// travel, and the rest. The borders are scattered along the order, and each run costs a launch, so
// only the few longest runs count as inner.
#pragma once

#include <vector>

#include "gpu/neighbors/neighbor_lists.h"

namespace spindrift {

class Interior {
 public:
  explicit Interior(Device& device) : device_(device), borders_(device), host_borders_(device) {}

  absl::Status Find(const NeighborLists& lists, const Domain& owned);

  // Valid for as long as the lists are.
  const std::vector<Domain>& inner() const { return inner_; }
  const std::vector<Domain>& outer() const { return outer_; }

 private:
  Device& device_;
  Buffer<int64_t> borders_;
  HostBuffer<int64_t> host_borders_;
  std::vector<Domain> inner_, outer_;
};

}  // namespace spindrift
