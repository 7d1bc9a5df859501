// Poses and skins the ragdolls at a frame. Host code.
#pragma once

#include "gpu/model/model.h"
#include "gpu/model/object_surface.h"

namespace spindrift {

struct PosedRagdoll {
  const Ragdoll* ragdoll;
  // See Ragdoll::SkinningMatrices.
  std::vector<Affine> skinning_matrices;

  // Appends the skin to `surface`, deformed by linear blend skinning.
  void AppendSkin(ObjectSurface& surface) const;
};

// Returns the ragdolls that are alive, in the model's order.
std::vector<PosedRagdoll> PoseRagdolls(const Model& model, const HostParticles& particles,
                                       double time);

}  // namespace spindrift
