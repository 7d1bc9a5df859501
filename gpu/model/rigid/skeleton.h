// A skinned character, and its division into the rigid parts of a ragdoll. Host code.
#pragma once

#include <string>

#include "gpu/model/rigid/body_shape.h"

namespace spindrift {

struct Skeleton {
  // Stands for no bone or no part.
  static constexpr int32_t kNoIndex = -1;

  struct Bone {
    std::string name;
    // The index of an earlier bone, or kNoIndex for a root.
    int32_t parent = kNoIndex;
    Affine rest;
    // The animation, sampled evenly over `seconds`. Each matrix transforms the skin from its bind
    // pose.
    std::vector<Affine> skinning_matrices;
    // The part that the bone belongs to.
    int32_t part = kNoIndex;
  };
  // The bones that move one vertex, in descending order of weight.
  struct SkinWeights {
    std::array<int32_t, 4> bones;
    std::array<float, 4> weights;
  };
  // One rigid body of the ragdoll.
  struct Part {
    int32_t bone;
    // The index of the earlier part that this one hangs from, or kNoIndex for the root.
    int32_t parent;
    // The centre of mass in the bind pose.
    Vec3d centre;
  };

  std::vector<Bone> bones;
  double seconds = 0;
  bool loops = false;
  IndexedMesh skin;
  // One for each vertex of the skin.
  std::vector<SkinWeights> skin_weights;
  std::vector<Part> parts;

  Affine SkinningMatrixAt(int32_t bone, double time) const;
  // Sets `parts`, and returns their convex hulls. A bone whose hull has less than the given
  // fraction of the total volume joins its parent's part. Returns no hulls if the skin is flat.
  std::vector<Hull> SplitIntoParts(double min_volume_fraction);
};

}  // namespace spindrift
