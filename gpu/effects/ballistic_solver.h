// Moves plain particles, which feel gravity, fields and colliders but no neighbours.
#pragma once

#include "gpu/effects/ballistic_kernel.h"
#include "gpu/effects/collider_responses.h"
#include "gpu/effects/force_fields.h"

namespace spindrift {

class BallisticSolver {
 public:
  // `colliders` has one entry for each device. All must outlive this.
  BallisticSolver(const Model& model, const EffectTables& tables, const ForceFields& fields,
                  ColliderResponses& responses, std::span<Device* const> devices,
                  const std::vector<DeviceColliders>& colliders);

  // Moves and ages the particles. The fields and the colliders must be placed over the step. It may
  // tally deaths and a Fault.
  void Move(const ParticleSpan& span, const TimeStep& step);
  // Rotates the particles by their spin, once they have moved.
  void Rotate(const ParticleSpan& span, const TimeStep& step) const;

 private:
  const Model& model_;
  const EffectTables& tables_;
  const ForceFields& fields_;
  ColliderResponses& responses_;
  const std::vector<DeviceColliders>& colliders_;
  // Indexed by device, and then by object.
  std::vector<Buffer<ParticleSphere>> spheres_;
};

}  // namespace spindrift
