// The compiled expressions of a scene's contact rules and body rules.
#pragma once

#include "gpu/expression/program.h"

namespace spindrift {

struct ContactRule {
  // The variables that the expressions can read besides the body's attributes. They are passed as
  // Machine::Run's extras.
  enum Extra { kNormal, kDepth = kNormal + 3, kFriction, kRestitution, kDropped, kExtras };

  // Two adjacent ranges of RigidModel::rule_targets: the objects that the rule applies to, and
  // their partners. A collider is listed as the complement (~) of its index. An empty range matches
  // everything.
  int32_t first_object = 0, first_partner = 0, end = 0;
  Program drop, friction, restitution, surface_velocity;
};

struct BodyRule {
  // The variables that the expressions can read besides the body's attributes. They are passed as
  // Machine::Run's extras.
  enum Extra { kMass, kExtras };

  // A range of RigidModel::rule_targets. An empty range matches every object.
  int32_t first = 0, end = 0;
  Program velocity, spin, force, torque;
};

}  // namespace spindrift
