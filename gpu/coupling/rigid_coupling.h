// Two-way coupling between the rigid bodies and the sorted particles, by penalty contacts in
// substeps that the two solvers share.
//
// A body's mass is split among its contacts (mass splitting), so a body that is much lighter than
// the particles round it stays stable. Every device has a copy of the bodies. It sums its
// particles' impulses as integers, so the result does not depend on their order.
#pragma once

#include <deque>

#include "gpu/coupling/rigid_coupling_kernels.h"
#include "gpu/partition/partitioned_set.h"
#include "gpu/rigid/body_tables.h"

namespace spindrift {

class RigidCoupling {
 public:
  using ContactParticlesOf = absl::FunctionRef<ContactParticles(Partition&)>;

  // The arguments must outlive this object.
  RigidCoupling(const Model& model, BodyTables& tables, PartitionedSet& set,
                std::span<Device* const> devices, Transport& transport);

  // The stages of a step follow, in order.
  //
  // Finds and sets up the contacts. Call it after the bodies' broad phase, and after the particles
  // have found their own contacts.
  absl::Status FindContacts(const ContactSettings& settings, ContactParticlesOf particles_of);
  // The number of contacts that FindContacts found on each body.
  In<int64_t> counts() { return counts_.on(0); }
  // Applies the contact forces to both sides. Call it before each substep, counted from zero.
  absl::Status ExchangeForces(int substep);
  // Saves the friction springs and the slack for the next step. Call it after the particles have
  // saved those of their own contacts.
  void SaveHistory(ContactParticlesOf particles_of);

 private:
  // The contacts of one partition.
  struct ContactList {
    explicit ContactList(Device& device)
        : body_contacts(device), found(device), host_found(device) {}

    int32_t count = 0;
    Buffer<BodyContacts> body_contacts;
    Buffer<int64_t> found;
    HostBuffer<int64_t> host_found;
  };

  // Counts all the particles that touch a body, but stores only as many as the list has capacity
  // for.
  void Search(Partition& part, const ContactParticles& particles, ContactList& list);

  const Model& model_;
  BodyTables& tables_;
  PartitionedSet& set_;
  Device& device_;
  std::deque<ContactList> lists_;
  Replicated<int64_t> counts_, velocity_changes_;
  ContactSettings settings_ = {};
};

}  // namespace spindrift
