// Lets rigid bodies and the sorted particles push on each other, in substeps that the two share.
//
// A body shares its mass among its contacts, so one that is much lighter than what it meets stays
// stable. Every device has a copy of the bodies, and sums its particles' impulses as integers.
#pragma once

#include <deque>

#include "gpu/coupling/rigid_coupling_kernels.h"
#include "gpu/partition/partitioned_set.h"
#include "gpu/rigid/body_tables.h"

namespace spindrift {

class RigidCoupling {
 public:
  using ContactParticlesOf = absl::FunctionRef<ContactParticles(Partition&)>;

  // All must outlive this.
  RigidCoupling(const Model& model, BodyTables& tables, PartitionedSet& set,
                std::span<Device* const> devices, Transport& transport);

  // The stages of a step, in order. The first needs the bodies and their tree, and follows the
  // particles' own contacts.
  absl::Status FindContacts(const ContactSettings& rules, ContactParticlesOf members_of);
  // By body, how many it found.
  In<int64_t> counts() { return counts_.on(0); }
  // Applies the contact forces to both sides. Call it before each substep, counted from zero.
  absl::Status ExchangeForces(int substep);
  // After the particles have remembered their own contacts.
  void SaveHistory(ContactParticlesOf members_of);

 private:
  struct List {
    explicit List(Device& device) : body_contacts(device), found(device), host_found(device) {}

    int32_t count = 0;
    Buffer<BodyContacts> body_contacts;
    Buffer<int64_t> found;
    HostBuffer<int64_t> host_found;
  };

  // It counts all that it finds, and keeps those that the list has room for.
  void Search(Partition& part, const ContactParticles& members, List& list);

  const Model& model_;
  BodyTables& tables_;
  PartitionedSet& set_;
  Device& device_;
  std::deque<List> lists_;
  Mirrored<int64_t> counts_, pushes_;
  ContactSettings rules_ = {};
};

}  // namespace spindrift
