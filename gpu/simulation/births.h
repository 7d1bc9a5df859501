// How particles are born. Births are computed on the host, which can test whether a point is inside
// a mesh. Every rank computes every birth, and keeps those that fall to its own partitions.
#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

// Runs the birth rules on the particles that the scene starts with.
absl::Status InitializeSeeds(World& world, double time);

// Two stages of a step: the births of the scene's emitters, and those of its whitewater.
absl::Status EmitParticles(World& world, const TimeStep& step);
absl::Status EmitWhitewater(World& world, const TimeStep& step);

// Gives ids to some particles of one object, adds them, and runs their birth rules. It leaves out
// the rules of the attributes that start at the `given` columns.
absl::Status AddParticles(World& world, const TimeStep& step, HostParticles& born,
                          std::span<const int> given);

// Puts the particles that lie inside one of the model's colliders on its surface. They may have
// been born there, or an edit may have given it a new shape around them.
void EvictFromCollider(World& world, const ParticleSpan& span, int32_t collider);

}  // namespace spindrift
