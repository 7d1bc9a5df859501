#include "gpu/coupling/rigid_coupling.h"

namespace spindrift {

RigidCoupling::RigidCoupling(const Model& model, BodyTables& tables, PartitionedSet& set,
                             std::span<Device* const> devices, Transport& transport)
    : model_(model),
      tables_(tables),
      set_(set),
      device_(*devices[0]),
      counts_(devices, transport),
      velocity_changes_(devices, transport) {
  for (Partition& part : set) lists_.emplace_back(part.device);
}

void RigidCoupling::Search(Partition& part, const ContactParticles& particles, ContactList& list) {
  ParticleSet& p = part.particles;
  const int device = part.device_number;
  const int64_t zero[] = {0};
  list.found.Assign(zero);
  const auto capacity = static_cast<int64_t>(list.body_contacts.capacity());
  part.device.Launch(
      "coupling.find", p.owned(),
      FindBodyContacts{particles, tables_.ViewOn(device), tables_.TreeOn(device),
                       tables_.swept.on(device), model_.scale, p[model_.core.position], capacity,
                       list.found, list.body_contacts,
                       p[model_.solids.value().body_force.value()]});
  list.host_found.Download(list.found.data(), 1);
}

absl::Status RigidCoupling::FindContacts(const ContactSettings& settings,
                                         ContactParticlesOf particles_of) {
  settings_ = settings;
  counts_.Resize(tables_.count);
  velocity_changes_.Resize(int64_t{tables_.count} * kVelocityChangeWords);
  counts_.Clear();
  velocity_changes_.Clear();
  RETURN_IF_ERROR(tables_.Broadcast());
  auto list = lists_.begin();
  for (Partition& part : set_) Search(part, particles_of(part), *list++);
  list = lists_.begin();
  for (Partition& part : set_) {
    ASSIGN_OR_RETURN(const auto found, list->host_found.Await());
    list->count = static_cast<int32_t>(found[0]);
    if (std::cmp_greater(list->count, list->body_contacts.capacity())) {
      list->body_contacts.Reserve(list->count);
      Search(part, particles_of(part), *list);
    }
    part.device.Launch("coupling.count", {0, list->count},
                       CountBodyContacts{list->body_contacts, counts_.on(part.device_number)});
    ++list;
  }
  RETURN_IF_ERROR(counts_.Merge());
  RETURN_IF_ERROR(counts_.Broadcast());
  list = lists_.begin();
  for (Partition& part : set_) {
    part.device.Launch("coupling.prepare", {0, list->count},
                       PrepareBodyContacts{particles_of(part), tables_.ViewOn(part.device_number),
                                           counts_.on(part.device_number), list->body_contacts,
                                           part.particles[model_.solids.value().inverse_mass]});
    ++list;
  }
  return absl::OkStatus();
}

absl::Status RigidCoupling::ExchangeForces(int substep) {
  const float elapsed = substep == 0 ? 0 : settings_.substep;
  const SolidAttributes& columns = model_.solids.value();
  RETURN_IF_ERROR(tables_.velocities.Broadcast());
  velocity_changes_.BeginMerge();
  auto list = lists_.begin();
  for (Partition& part : set_) {
    const int device = part.device_number;
    part.device.Launch(
        "coupling.press", {0, list->count},
        ApplyBodyContactForces{tables_.ViewOn(device), tables_.velocities.on(device), settings_,
                               elapsed, part.particles[columns.substep_velocity],
                               list->body_contacts, part.particles[columns.body_force.value()],
                               velocity_changes_.on(device)});
    ++list;
  }
  RETURN_IF_ERROR(velocity_changes_.Merge());
  device_.Launch(
      "coupling.push", {0, tables_.count},
      ApplyVelocityChanges{tables_.ViewOn(0), velocity_changes_.on(0), tables_.velocities.on(0)});
  return absl::OkStatus();
}

void RigidCoupling::SaveHistory(ContactParticlesOf particles_of) {
  auto list = lists_.begin();
  for (Partition& part : set_) {
    part.device.Launch("coupling.remember", {0, list->count},
                       SaveBodyContacts{list->body_contacts, particles_of(part).history});
    ++list;
  }
}

}  // namespace spindrift
