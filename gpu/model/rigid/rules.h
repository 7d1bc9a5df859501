// A scene's expressions for contacts and for bodies.
#pragma once

#include "gpu/expression/program.h"

namespace spindrift {

struct ContactRule {
  // What its expressions see beside the body's own attributes, as Machine::Run's extras.
  enum Extra { kNormal, kDepth = kNormal + 3, kFriction, kRestitution, kDropped, kExtras };

  // Runs of RigidModel::listed, where a collider is ~ its number. An empty run has everything.
  int32_t first_object = 0, first_partner = 0, end = 0;
  Program drop, friction, restitution, surface_velocity;
};

struct BodyRule {
  // What its expressions see beside the body's attributes, as Machine::Run's extras.
  enum Extra { kMass, kExtras };

  // A run of RigidModel::listed. An empty one has every object.
  int32_t first = 0, end = 0;
  Program velocity, spin, force, torque;
};

}  // namespace spindrift
