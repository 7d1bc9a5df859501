// Reduces the colliders near a point to a few weighted flat walls.
//
// A corner is two or three walls, but the many triangles of one flat face, or a floor lying in the
// bottom of a tank, must count once. So each wall is weighted by how far its nearest point
// protrudes in front of every nearer wall. The weight goes smoothly from 0 for a flat or convex
// surface to 1 for a right angle.
#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/model/tuning/collider.h"

namespace spindrift {

struct Wall {
  Surface surface;
  Vec3d velocity;
  const PlacedCollider* collider;
  // How far the point is inside a solid primitive. The surface's distance is then zero.
  double penetration;
  // The cosine between the surface's normal and that of the face which is nearest. It is below 1
  // where the nearest point is on a convex edge or a rim.
  double alignment;
};

// Returns how far a point protrudes in front of a nearer wall, as a fraction of the query point's
// own distance from that wall. `to_point` is the point's offset from the query point.
SD_INLINE double Protrusion(const Surface& nearer, const Vec3d& to_point, double range) {
  const double height = nearer.distance + Dot(to_point, nearer.normal);
  return Clamp(height / Max(nearer.distance, range * kMinWallDistanceFraction), 0.0, 1.0);
}

class NearWalls {
 public:
  // Finds the walls within `range`, which must not exceed the range of the meshes' distance fields.
  SD_INLINE NearWalls(const ColliderView& view, const Vec3d& point, double range)
      : range_(range), clearance_(kFar) {
    int32_t near_count = 0;
    view.ForEachNear([&](const Bounds& bounds)
                         SD_LAMBDA { return !(bounds.DistanceSquared(point) > 4 * range * range); },
                     [&](int32_t, const PlacedCollider& collider) SD_LAMBDA {
                       if (collider.response.kills()) return;
                       ++near_count;
                       if (collider.is_mesh) {
                         AddMesh(collider, collider.start.to_local(point));
                       } else {
                         AddPrimitive(collider, collider.start.to_local(point));
                       }
                     });
    if (near_count < view.wall_count) clearance_ = Min(clearance_, 2 * range);
  }

  // The walls are sorted by distance, nearest first.
  SD_INLINE int count() const { return count_; }
  SD_INLINE const Wall& operator[](int i) const { return walls_[i]; }
  // No collider is nearer than this.
  SD_INLINE double clearance() const { return clearance_; }

  SD_INLINE double Weight(int i) const {
    const Vec3d to_point = walls_[i].surface.normal * -walls_[i].surface.distance;
    double weight = 1;
    for (int n = 0; n < i; ++n) weight *= Protrusion(walls_[n].surface, to_point, range_);
    return weight;
  }

 private:
  // Inserts a wall in order of distance. `local` and `surface` are in the collider's own space.
  SD_INLINE void Add(const PlacedCollider& collider, const Vec3d& local, const Surface& surface,
                     double alignment = 1, const Vec3d& displacement = {}) {
    const double lower_bound = surface.distance * collider.start.min_scale;
    clearance_ = Min(clearance_, lower_bound);
    if (lower_bound >= range_) return;
    Wall wall{collider.start.ToWorld(surface),
              collider.VelocityAt(local - surface.normal * surface.distance, displacement),
              &collider, 0, alignment};
    if (wall.surface.distance >= range_) return;
    wall.penetration = Max(-wall.surface.distance, 0.0);
    wall.surface.distance = Max(wall.surface.distance, 0.0);
    int slot = count_;
    for (; slot > 0 && walls_[slot - 1].surface.distance > wall.surface.distance; --slot) {
      if (slot < kMaxNearWalls) walls_[slot] = walls_[slot - 1];
    }
    if (slot < kMaxNearWalls) walls_[slot] = wall;
    count_ = Min(count_ + 1, int{kMaxNearWalls});
  }

  SD_INLINE void AddPrimitive(const PlacedCollider& collider, const Vec3d& local) {
    const Surface nearest = collider.primitive.Nearest(local);
    if (!collider.is_container || nearest.distance > 0) {
      Add(collider, local, nearest,
          Dot(nearest.normal, collider.primitive.OutermostFace(local).normal));
    } else if (-nearest.distance * collider.start.min_scale >= range_) {
      clearance_ = Min(clearance_, -nearest.distance * collider.start.min_scale);
    } else {
      Surface faces[Primitive::kMaxFaces];
      int count = 0;
      collider.primitive.Faces(local,
                               [&](const Surface& face) SD_LAMBDA { faces[count++] = face; });
      for (int i = 0; i < count; ++i) Add(collider, local, {-faces[i].distance, -faces[i].normal});
    }
  }

  SD_INLINE void AddMesh(const PlacedCollider& collider, const Vec3d& local) {
    clearance_ = Min(clearance_, range_);
    const FieldCell cell = collider.field.CellAt(local);
    if (cell.count == 0) return;
    Surface found[kMaxWallsPerMesh];
    for (int count = 0; count < kMaxWallsPerMesh; ++count) {
      const int32_t triangle = NextMeshWall(collider.field, cell, local,
                                            range_ / collider.start.min_scale, found, count);
      if (triangle == Bvh::kNoTriangle) return;
      const Vec3d point = local - found[count].normal * found[count].distance;
      const Vec3d face_normal = DirectionOr(collider.field.bvh[triangle].Normal(), {});
      Add(collider, local, found[count], Abs(Dot(face_normal, found[count].normal)),
          collider.DisplacementAt(collider.field.bvh, triangle, point));
    }
  }

  // Finds the point of the mesh that matters most, given the `count` walls already found: one that
  // is near, and that protrudes in front of them. It stores that wall in found[count] and returns
  // its triangle, or returns Bvh::kNoTriangle.
  static SD_INLINE int32_t NextMeshWall(const DistanceField& field, const FieldCell& cell,
                                        const Vec3d& p, double range, Surface* found, int count) {
    const double inverse_square = 1 / (range * range);
    const auto nearness = [&](double squared) SD_LAMBDA {
      const double falloff = Max(0.0, 1 - squared * inverse_square);
      return count == 0 ? falloff : falloff * falloff * falloff;
    };
    double best_score = count == 0 ? 0 : kMinWallScore;
    int32_t best = Bvh::kNoTriangle;
    field.Search(
        cell,
        [&](const Bounds& bounds) SD_LAMBDA {
          double max_score = nearness(bounds.DistanceSquared(p));
          for (int n = 0; n < count; ++n) {
            const Vec3d& normal = found[n].normal;
            const int corner =
                (normal.x > 0 ? 1 : 0) | (normal.y > 0 ? 2 : 0) | (normal.z > 0 ? 4 : 0);
            max_score *= Protrusion(found[n], bounds.Corner(corner) - p, range);
          }
          return max_score > best_score ? -max_score : kFar;
        },
        [&](int32_t i) SD_LAMBDA {
          const Vec3d to_point = field.bvh[i].Closest(p) - p;
          double score = nearness(Dot(to_point, to_point));
          for (int n = 0; n < count; ++n) score *= Protrusion(found[n], to_point, range);
          if (score <= best_score) return;
          best_score = score;
          best = i;
          found[count] = {Length(to_point), DirectionOr(-to_point, {0, 1, 0})};
        });
    return best;
  }

  double range_;
  double clearance_;
  int count_ = 0;
  Wall walls_[kMaxNearWalls];
};

}  // namespace spindrift
