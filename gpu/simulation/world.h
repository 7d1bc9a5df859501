// What the stages of a step act on: a model, its particles, and the solvers that the model needs.
// An edit makes a new world over the same particles.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "gpu/coupling/rigid_coupling.h"
#include "gpu/coupling/whitewater.h"
#include "gpu/deformable/deformable_solver.h"
#include "gpu/effects/effects.h"
#include "gpu/rigid/rigid_solver.h"
#include "gpu/simulation/mover.h"
#include "gpu/simulation/particle_sets.h"
#include "gpu/sph/sph_solver.h"

namespace spindrift {

class FlipSolver;
class GridBodies;
class GridSolidParticles;
class Immersion;

// Called before the number of particles grows to `particles`. An error stops the simulation.
using ReserveMemory = std::function<absl::Status(int64_t particles)>;

struct World {
  // All but `control` must outlive this.
  World(const Model& model, ParticleSets& sets, std::span<Device* const> devices,
        const ReserveMemory& reserve_memory, const DensityControl& control);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  // Poses the colliders on every device, for the kernels that are launched next.
  void PlaceColliders(double from, double to);
  // The same at one instant, where the step's size is not known yet.
  void PlaceCollidersAt(double time) {
    PlaceColliders(time, time + model.frame_seconds * kInstant);
  }
  // Asks for memory for `count` more particles. An error names `source`, and ends with `advice`.
  absl::Status ReserveFor(int64_t count, const std::string& source, const char* advice) const;

  const Model& model;
  ParticleSets& sets;
  const std::span<Device* const> devices;
  Transport& transport;
  const ReserveMemory& reserve_memory;
  // Indexed by device.
  std::vector<DeviceColliders> colliders;
  Mover mover;

  // Each is absent from a scene that does not need it.
  std::optional<SphSolver> sph;
  std::optional<DeformableSolver> deformable;
  std::optional<RigidSolver> rigid;
  std::optional<Effects> effects;
  std::optional<RigidCoupling> rigid_coupling;
  std::optional<Whitewater> whitewater;
  std::unique_ptr<Immersion> immersion;
  std::unique_ptr<FlipSolver> flip;
  std::unique_ptr<GridBodies> grid_bodies;
  std::unique_ptr<GridSolidParticles> grid_solids;

  // The contact events of the step under way.
  std::vector<ContactEvent> events;
  // Where emitters build their particles. It is kept so that a step allocates nothing.
  HostParticles newborn;
};

}  // namespace spindrift
