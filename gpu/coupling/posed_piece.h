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
    // The corner of a plate has this many.
    static constexpr int kMaxFaces = 4;

    int count = 0;
    Surface faces[kMaxFaces];
    // The sum of the first face's principal curvatures, in 1/m.
    double curvature = 0;
  };

  SD_INLINE explicit PosedPiece(const Convex& convex)
      : convex_(convex), pose_{convex.transform, convex.transform.Inverse()} {}

  // Thickens the piece by this vector on both sides, for CoverageAt alone.
  SD_INLINE PosedPiece Padded(const Vec3f& padding) const {
    PosedPiece padded = *this;
    padded.padding_ = Cast<double>(padding);
    return padded;
  }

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

  // The fractions of a cube about a point, or of the hat function there, that are inside, and that
  // are both inside and under a level surface.
  struct Coverage {
    float whole, submerged;
  };

  // `wet` is the fraction that is under the surface, which is square to `up`. A curved face's plane
  // is moved by its mean sag under the weight.
  SD_INLINE Coverage CoverageAt(const Vec3d& point, double cell, bool is_hat, const Vec3d& up = {},
                                float wet = 1) const {
    const Near near = FacesNear(point);
    const auto outside = [&](int n) SD_LAMBDA {
      const double sag = n == 0 ? near.curvature * cell * (is_hat ? 1.0 / 12 : 1.0 / 24) : 0;
      const double padding = Abs(Dot(padding_, near.faces[n].normal));
      const auto distance = static_cast<float>((near.faces[n].distance - padding) / cell + sag);
      return is_hat ? HatInFront(distance)
                    : CubeInFront(distance, Cast<float>(near.faces[n].normal));
    };
    // What faces at an angle cut off is independent, and what two opposite ones cut off adds up.
    float whole = 1, submerged = wet, most_level = 0;
    uint32_t used = 0;
    for (int n = 0; n < near.count; ++n) {
      if ((used >> n & 1) != 0) continue;
      const Vec3d& normal = near.faces[n].normal;
      const float own = outside(n);
      float opposite = 0;
      for (int other = n + 1; other < near.count; ++other) {
        if (Dot(normal, near.faces[other].normal) > -kOppositeFaceCosine) continue;
        opposite = outside(other);
        used |= 1U << other;
      }
      const float slab = Max(1 - own - opposite, 0.0F);
      whole *= slab;
      const auto rise = static_cast<float>(Dot(normal, up));
      if (rise * rise <= most_level || slab == 0) continue;
      most_level = rise * rise;
      const float bottom = rise > 0 ? opposite : own;
      submerged = wet + (Clamp((wet - bottom) / slab, 0.0F, 1.0F) - wet) * most_level;
    }
    return {whole, whole * submerged};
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
  static constexpr double kOppositeFaceCosine = 0.9;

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
      if (slot < Near::kMaxFaces) near.faces[slot] = near.faces[slot - 1];
    }
    if (slot < Near::kMaxFaces) near.faces[slot] = face;
    near.count = Min(kept + 1, int{Near::kMaxFaces});
  }

  Convex convex_;
  Pose pose_;
  Vec3d padding_ = {};
};

}  // namespace spindrift
