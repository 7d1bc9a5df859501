#include "gpu/simulation/world.h"

#include <absl/strings/str_format.h>

#include "gpu/coupling/grid_bodies.h"
#include "gpu/coupling/grid_solid_particles.h"
#include "gpu/coupling/immersion.h"
#include "gpu/flip/flip_solver.h"

namespace spindrift {

World::World(const Model& model, ParticleSets& sets, std::span<Device* const> devices,
             const ReserveMemory& reserve_memory, const DensityControl& control)
    : model(model),
      sets(sets),
      devices(devices),
      transport(sets.sorted.transport()),
      reserve_memory(reserve_memory),
      mover(model, sets.sorted, devices, colliders) {
  for (Device* device : devices) colliders.emplace_back(*device, model.colliders);
  if (model.HasLiquid() && !model.flip)
    sph.emplace(model, control, sets.sorted, devices, colliders);
  if (model.solids)
    deformable.emplace(model, sets.sorted, sets.structures, devices, transport, colliders);
  if (model.rigid) rigid.emplace(model, sets.bodies, devices, transport, colliders[0]);
  if (model.effects) effects.emplace(model, devices, transport, colliders);
  if (rigid && deformable)
    rigid_coupling.emplace(model, rigid->tables(), sets.sorted, devices, transport);
  if (effects && !model.effects->whitewater.empty())
    whitewater.emplace(model, sets.sorted, sets.plain, devices);
  if (model.immersion)
    immersion = std::make_unique<Immersion>(model, sets.sorted, rigid ? &*rigid : nullptr, devices,
                                            colliders);
  if (!model.flip) return;
  flip = std::make_unique<FlipSolver>(model, sets.sorted, devices, colliders);
  if (rigid) {
    grid_bodies =
        std::make_unique<GridBodies>(model, flip->grid(), *rigid, sets.bodies.particles, devices);
    flip->AddSolids(*grid_bodies);
  }
  if (deformable) {
    grid_solids = std::make_unique<GridSolidParticles>(model, flip->grid(), *deformable, devices);
    flip->AddSolids(*grid_solids);
  }
}

World::~World() = default;

void World::PlaceColliders(double from, double to) {
  for (DeviceColliders& on_device : colliders) on_device.Place(from, to);
}

absl::Status World::ReserveFor(int64_t count, const std::string& source, const char* advice) const {
  const absl::Status reserved = reserve_memory(sets.count() + count);
  if (reserved.ok()) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrFormat("%s would outgrow the memory: %s; %s", source, reserved.message(), advice));
}

}  // namespace spindrift
