// A skinned character, and which of its bones are bodies. Host code.
#pragma once

#include <string>

#include "gpu/model/rigid/body_shape.h"

namespace spindrift {

struct Skeleton {
  struct Bone {
    std::string name;
    // An earlier one, or -1.
    int32_t parent = -1;
    Affine rest;
    // Evenly over `seconds`. Each takes the skin from where it was modelled.
    std::vector<Affine> moves;
    // The part that it belongs to.
    int32_t part = -1;
  };
  struct Pull {
    std::array<int32_t, 4> bones;
    std::array<float, 4> weights;
  };
  // One body.
  struct Part {
    int32_t bone;
    // The part that it hangs from, which is an earlier one, or -1.
    int32_t parent;
    // Of its mass, as modelled.
    Vec3d centre;
  };

  std::vector<Bone> bones;
  double seconds = 0;
  bool loops = false;
  IndexedMesh skin;
  // By vertex.
  std::vector<Pull> pulls;
  std::vector<Part> parts;

  Affine MoveAt(int32_t bone, double time) const;
  // Sets the parts, and returns their hulls. There is none where the skin is flat.
  std::vector<Hull> Divide(double least_share);
};

}  // namespace spindrift
