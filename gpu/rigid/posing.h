// What ragdolls look like at a frame. Host code.
#pragma once

#include "gpu/model/model.h"
#include "gpu/model/object_surface.h"

namespace spindrift {

struct PosedRagdoll {
  const Ragdoll* ragdoll;
  // See Ragdoll::Moves.
  std::vector<Affine> moves;

  // Adds its skin.
  void Dress(ObjectSurface& surface) const;
};

// Those that are alive, in the model's order.
std::vector<PosedRagdoll> PoseRagdolls(const Model& model, const HostParticles& particles,
                                       double time);

}  // namespace spindrift
