// The stages of a step that call on the solvers. step.cc has their order. Each returns at once in a
// scene that has no use for it.
#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

void PlaceCollidersAndFields(World& world, const TimeStep& step);
// Solvers that take substeps spread what later stages add to these velocities over the whole step.
void SaveStartVelocities(World& world);

absl::Status AdvectWhitewater(World& world, const TimeStep& step);
absl::Status SteerFlocks(World& world, const TimeStep& step);
// For sorted particles and rigid bodies. Plain particles sample the fields as they move.
absl::Status ApplyFields(World& world, const TimeStep& step);

// Applies the rigid bodies' rules and keys, and finds their candidate pairs.
absl::Status BeginRigidStep(World& world, const TimeStep& step);
// Gives the liquid the forces that solids put on it in the last step. The substeps correct them.
void AssumeLiquidSupport(World& world, const TimeStep& step);
// Gravity and, under the SPH solvers, viscosity, surface tension and vorticity confinement. FLIP
// applies those on its grid, with the pressure.
absl::Status ApplyLiquidForces(World& world, const TimeStep& step);
absl::Status SolveLiquidPressure(World& world, const TimeStep& step);
// Gives the rigid bodies the velocities that FLIP's pressure solve has left them with.
void ReleaseWetBodies(World& world);
// Exchanges buoyancy and drag between the liquid and what is thinner than a cell.
absl::Status ImmerseThinSolids(World& world, const TimeStep& step);
// Lets colliders hold, kill or report the sorted particles.
void ApplyColliderResponses(World& world, const TimeStep& step);

absl::Status MoveSortedParticles(World& world, const TimeStep& step);
absl::Status MoveRigidBodies(World& world);
// For FLIP, whose particles make no contacts with the bodies.
absl::Status SweepLiquidAgainstBodies(World& world);
// This ages them too, in the same kernel.
void MovePlainParticles(World& world, const TimeStep& step);

void RotatePlainParticles(World& world, const TimeStep& step);
// Puts every particle of a planar scene back at z = 0.
void KeepInPlane(World& world);
// Runs the attributes' `update` expressions and the kills.
void RunUpdateRules(World& world, const TimeStep& step);
// Gathers the step's events from all the ranks. The first rank appends them to `events`, in order.
absl::Status CollectContactEvents(World& world, std::vector<ContactEvent>& events);
// Tells each rank how many plain particles the others have.
absl::Status CountPlainParticles(World& world);

// Rebuilds the rigid bodies' tables if a body has come or gone, or a joint has broken.
absl::Status LayOutRigidBodies(World& world);
// Migrates and sorts the sorted particles, finds their neighbours, and measures the liquid's
// density or lays out its grid. All of that follows from the state, so a checkpoint stores none of
// it and a resume starts with it.
absl::Status UpdateNeighborhoods(World& world, double time);
// Compares the compression that dfsph predicted with the one just measured.
void UpdateDensityControl(World& world, const TimeStep& step);

}  // namespace spindrift
