// How a convex piece of a rigid body meets the liquid's grid.
#pragma once

#include "gpu/grid/cell_walls.h"
#include "gpu/model/tuning/collider.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// A piece in the world, with what repeated queries need.
class PosedPiece {
 public:
  // The faces that bound the piece near a point: the one that the point is farthest in front of,
  // and the next that is at a clear angle to it, and so on. Distances are in metres.
  struct Near {
    int count = 0;
    Surface faces[3];
    // The sum of the first face's principal curvatures, in 1/m.
    double curvature = 0;
  };

  SD_INLINE explicit PosedPiece(const Convex& convex)
      : convex_(convex), pose_{convex.transform, convex.transform.Inverse()} {}

  SD_INLINE Near FacesNear(const Vec3d& point) const {
    const Vec3d local = pose_.to_local(point);
    Near near;
    const auto add = [&](const Surface& face) SD_LAMBDA { Insert(pose_.ToWorld(face), near); };
    if (convex_.kind == Convex::Kind::kHull) {
      for (int32_t i = convex_.hull.first_face; i < convex_.hull.end_face; ++i) {
        const HullFace& face = convex_.tables.faces[i];
        add({Dot(face.normal, local) - face.height, face.normal});
      }
    } else {
      convex_.primitive().Faces(local, add);
    }
    if (convex_.radius > 0) {
      const bool is_on_cap = Abs(local.y) >= convex_.half.y;
      near.curvature = (is_on_cap ? 2 : 1) / Max(near.faces[0].distance, 0.5 * convex_.radius);
    }
    for (int n = 0; n < near.count; ++n) near.faces[n].distance -= convex_.radius;
    return near;
  }

  // The fraction of a cube about the point that is inside, or with `is_hat` that of the hat
  // function. The plane is moved by the mean sag of a curved face under that weight.
  SD_INLINE float CoverageAt(const Vec3d& point, double cell, bool is_hat) const {
    const Near near = FacesNear(point);
    float coverage = 1;
    for (int n = 0; n < near.count; ++n) {
      const double sag = n == 0 ? near.curvature * cell * (is_hat ? 1.0 / 12 : 1.0 / 24) : 0;
      const auto distance = static_cast<float>(near.faces[n].distance / cell + sag);
      coverage *= 1 - (is_hat ? HatInFront(distance)
                              : CubeInFront(distance, Cast<float>(near.faces[n].normal)));
    }
    return coverage;
  }

  // Returns the plane that a path's end must be moved in front of, by conservative advancement as
  // in PrimitiveObstacle, and the end's distance from it.
  SD_INLINE Surface ObstacleTo(Vec3d point, const Vec3d& end, double radius) const {
    for (int advance = 0;; ++advance) {
      const Surface plane = FacesNear(point).faces[0];
      const double at_end = plane.distance + Dot(end - point, plane.normal);
      if (at_end >= radius * kTouchingFraction || plane.distance <= radius * kSweepStopRadii ||
          advance == kMaxSweepAdvances)
        return {at_end, plane.normal};
      point += (end - point) * ((plane.distance - radius) / (plane.distance - at_end));
    }
  }

 private:
  static SD_INLINE void Insert(const Surface& face, Near& near) {
    // Faces at less than 60° to each other count as one.
    constexpr double kSameFaceCosine = 0.5;
    int kept = 0;
    for (int n = 0; n < near.count; ++n) {
      if (near.faces[n].distance >= face.distance &&
          Dot(near.faces[n].normal, face.normal) > kSameFaceCosine)
        return;
    }
    for (int n = 0; n < near.count; ++n) {
      if (Dot(near.faces[n].normal, face.normal) <= kSameFaceCosine)
        near.faces[kept++] = near.faces[n];
    }
    int slot = kept;
    for (; slot > 0 && near.faces[slot - 1].distance < face.distance; --slot) {
      if (slot < 3) near.faces[slot] = near.faces[slot - 1];
    }
    if (slot < 3) near.faces[slot] = face;
    near.count = Min(kept + 1, 3);
  }

  Convex convex_;
  Pose pose_;
};

}  // namespace spindrift
