// Lets rigid bodies and the sorted particles push on each other, in substeps that the two share.
//
// A body shares its mass among its contacts, so one that is much lighter than what it meets stays
// stable. Every device has a copy of the bodies, and sums its particles' impulses as integers.
#pragma once

#include <deque>

#include "gpu/partition/partitioned_set.h"
#include "gpu/rigid/body_tables.h"
#include "gpu/rigid/coupling_kernels.h"

namespace spindrift {

class BodyCoupling {
 public:
  using MembersOf = absl::FunctionRef<Members(Partition&)>;

  // All must outlive this.
  BodyCoupling(const Model& model, BodyTables& tables, PartitionedSet& set,
               std::span<Device* const> devices, Transport& transport);

  // The stages of a step, in order. The first needs the bodies and their tree, and follows the
  // particles' own contacts.
  absl::Status Find(const ContactRules& rules, MembersOf members_of);
  // By body, how many it found.
  In<int64_t> counts() { return counts_.on(0); }
  // Before each substep. `elapsed` is the time since the last.
  absl::Status Press(float elapsed);
  // After the particles have remembered their own contacts.
  void Close(MembersOf members_of);

 private:
  struct List {
    explicit List(Device& device) : pressings(device), found(device), host_found(device) {}

    int32_t count = 0;
    Buffer<Pressing> pressings;
    Buffer<int64_t> found;
    HostBuffer<int64_t> host_found;
  };

  // It counts all that it finds, and keeps those that the list has room for.
  void Search(Partition& part, const Members& members, List& list);

  const Model& model_;
  BodyTables& tables_;
  PartitionedSet& set_;
  Device& device_;
  std::deque<List> lists_;
  Mirrored<int64_t> counts_, pushes_;
  ContactRules rules_ = {};
};

}  // namespace spindrift
