// The rigid bodies' particles. They are all on each rank's first device, in the order of their ids.
#pragma once

#include "gpu/model/model.h"
#include "gpu/model/rigid/rigid_state.h"
#include "gpu/particles/particle_span.h"

namespace spindrift {

class BodySet {
 public:
  // `memory` may be null.
  BodySet(const Model& model, const HostParticles& bodies, std::shared_ptr<const RigidState> memory,
          Device& device);

  // Whether kernels can trust what a checkpoint says of the bodies. `memory` may be null.
  static bool AreSound(const Model& model, const HostParticles& particles,
                       const RigidState* memory);

  int64_t count() const { return particles.owned_count(); }
  ParticleSpan share() { return {particles, 0, false, particles.owned(), true}; }
  // Has the memory forget all sleep, and which contacts are up to date.
  void Wake();

 private:
  // The model's, without the planes of liquids and solids.
  Schema schema_;

 public:
  ParticleSet particles;
  // As of the last frame. Null before the first step.
  std::shared_ptr<const RigidState> memory;
  bool may_have_dead = false;
};

}  // namespace spindrift
