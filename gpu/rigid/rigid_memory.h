// What rigid bodies carry from step to step beside their particles, in host memory.
#pragma once

#include <vector>

#include "gpu/rigid/joint.h"
#include "gpu/rigid/manifold.h"

namespace spindrift {

struct RigidMemory {
  // In the order of their ids.
  std::vector<BodyMemory> bodies;
  // In the order of their pairs.
  std::vector<SavedManifold> manifolds;
  // One for each of the model's.
  std::vector<JointMemory> joints;
};

// Checkpoints hold their bytes, so a change to one needs a new version of that format.
static_assert(sizeof(BodyMemory) == 48 && sizeof(SavedManifold) == 248 &&
              sizeof(JointMemory) == 80);

}  // namespace spindrift
