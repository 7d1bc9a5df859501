// The particles that stand for the rigid bodies. They are all on each rank's first device, sorted
// by id.
#pragma once

#include "gpu/model/model.h"
#include "gpu/model/rigid/rigid_state.h"
#include "gpu/particles/particle_span.h"

namespace spindrift {

class BodySet {
 public:
  // `state` may be null.
  BodySet(const Model& model, const HostParticles& bodies, std::shared_ptr<const RigidState> state,
          Device& device);

  // Whether the bodies in a checkpoint are consistent with the model, so that kernels can trust
  // their indices. `state` may be null.
  static bool IsValid(const Model& model, const HostParticles& particles, const RigidState* state);

  int64_t count() const { return particles.owned_count(); }
  ParticleSpan span() { return {particles, 0, false, particles.owned(), true}; }
  // Wakes every body in `state`, and marks every manifold to be found again.
  void Wake();

 private:
  // The model's schema, without the columns of liquids and solids.
  Schema schema_;

 public:
  ParticleSet particles;
  // The solver's state at the last frame. It is null before the first step.
  std::shared_ptr<const RigidState> state;
  bool may_have_dead = false;
};

}  // namespace spindrift
