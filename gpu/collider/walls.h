// The colliders near a point, as a few flat walls.
//
// A corner is two or three walls, but the many triangles of one flat face, or a floor lying in the
// bottom of a tank, must count once. So each wall is weighted by how far its nearest point stands
// out from every nearer wall, which goes smoothly from 0 for a flat or convex surface to 1 for a
// right angle.
#pragma once

#include "gpu/collider/placed_collider.h"

namespace spindrift {

struct Wall {
  Surface surface;
  Vec3d velocity;
  const PlacedCollider* collider;
  // How far the point is inside a solid primitive. The surface's distance is then zero.
  double sunk;
};

// `reach` keeps the ratio finite for a point that touches the nearer wall.
SD_INLINE double StandsOut(const Surface& nearer, const Vec3d& to_point, double reach) {
  const double height = nearer.distance + Dot(to_point, nearer.normal);
  return Clamp(height / Max(nearer.distance, reach / 16), 0.0, 1.0);
}

class NearWalls {
 public:
  // Finds the walls within `reach`, which may not exceed that of the meshes' distance fields.
  SD_INLINE NearWalls(const ColliderView& view, const Vec3d& point, double reach)
      : reach_(reach), clearance_(kFar) {
    int32_t near_count = 0;
    view.ForEachNear([&](const Bounds& bounds)
                         SD_LAMBDA { return !(bounds.DistanceSquared(point) > 4 * reach * reach); },
                     [&](int32_t, const PlacedCollider& collider) SD_LAMBDA {
                       if (collider.response.kills()) return;
                       ++near_count;
                       if (collider.is_mesh) {
                         AddMesh(collider, collider.start.to_local(point));
                       } else {
                         AddPrimitive(collider, collider.start.to_local(point));
                       }
                     });
    if (near_count < view.wall_count) clearance_ = Min(clearance_, 2 * reach);
  }

  // Nearest first.
  SD_INLINE int count() const { return count_; }
  SD_INLINE const Wall& operator[](int i) const { return walls_[i]; }
  // No collider is nearer than this.
  SD_INLINE double clearance() const { return clearance_; }

  SD_INLINE double Weight(int i) const {
    const Vec3d to_point = walls_[i].surface.normal * -walls_[i].surface.distance;
    double weight = 1;
    for (int n = 0; n < i; ++n) weight *= StandsOut(walls_[n].surface, to_point, reach_);
    return weight;
  }

 private:
  // A cell of a liquid one particle wide has six walls. Any beyond the nearest six are outweighed.
  static constexpr int kMaxWalls = 6;
  static constexpr int kMaxMeshWalls = 3;
  static constexpr double kNegligible = 1e-3;

  SD_INLINE void Add(const PlacedCollider& collider, const Vec3d& local, const Surface& surface,
                     const Vec3d& slide = {}) {
    const double at_least = surface.distance * collider.start.min_scale;
    clearance_ = Min(clearance_, at_least);
    if (at_least >= reach_) return;
    Wall wall{collider.start.ToWorld(surface),
              collider.VelocityAt(local - surface.normal * surface.distance, slide), &collider, 0};
    if (wall.surface.distance >= reach_) return;
    wall.sunk = Max(-wall.surface.distance, 0.0);
    wall.surface.distance = Max(wall.surface.distance, 0.0);
    int place = count_;
    for (; place > 0 && walls_[place - 1].surface.distance > wall.surface.distance; --place) {
      if (place < kMaxWalls) walls_[place] = walls_[place - 1];
    }
    if (place < kMaxWalls) walls_[place] = wall;
    count_ = Min(count_ + 1, int{kMaxWalls});
  }

  SD_INLINE void AddPrimitive(const PlacedCollider& collider, const Vec3d& local) {
    const Surface nearest = collider.primitive.Nearest(local);
    if (!collider.is_container || nearest.distance > 0) {
      Add(collider, local, nearest);
    } else if (-nearest.distance * collider.start.min_scale >= reach_) {
      clearance_ = Min(clearance_, -nearest.distance * collider.start.min_scale);
    } else {
      Surface faces[6];
      int count = 0;
      collider.primitive.Faces(local,
                               [&](const Surface& face) SD_LAMBDA { faces[count++] = face; });
      for (int i = 0; i < count; ++i) Add(collider, local, {-faces[i].distance, -faces[i].normal});
    }
  }

  SD_INLINE void AddMesh(const PlacedCollider& collider, const Vec3d& local) {
    clearance_ = Min(clearance_, reach_);
    const FieldCell cell = collider.field.CellAt(local);
    if (cell.count == 0) return;
    Surface found[kMaxMeshWalls];
    for (int count = 0; count < kMaxMeshWalls; ++count) {
      const int32_t triangle = NextMeshWall(collider.field, cell, local,
                                            reach_ / collider.start.min_scale, found, count);
      if (triangle < 0) return;
      const Vec3d point = local - found[count].normal * found[count].distance;
      Add(collider, local, found[count], collider.SlideOf(collider.field.bvh, triangle, point));
    }
  }

  // The point of the mesh that matters most beside the walls already found: near, and standing out.
  // It goes in found[count]. Returns its triangle, or -1.
  static SD_INLINE int32_t NextMeshWall(const DistanceField& field, const FieldCell& cell,
                                        const Vec3d& p, double reach, Surface* found, int count) {
    const double inverse_square = 1 / (reach * reach);
    const auto nearness = [&](double squared) SD_LAMBDA {
      const double falloff = Max(0.0, 1 - squared * inverse_square);
      return count == 0 ? falloff : falloff * falloff * falloff;
    };
    double best_score = count == 0 ? 0 : kNegligible;
    int32_t best = -1;
    field.Search(
        cell,
        [&](const Bounds& bounds) SD_LAMBDA {
          double most = nearness(bounds.DistanceSquared(p));
          for (int n = 0; n < count; ++n) {
            const Vec3d& normal = found[n].normal;
            const int corner =
                (normal.x > 0 ? 1 : 0) | (normal.y > 0 ? 2 : 0) | (normal.z > 0 ? 4 : 0);
            most *= StandsOut(found[n], bounds.Corner(corner) - p, reach);
          }
          return most > best_score ? -most : kFar;
        },
        [&](int32_t i) SD_LAMBDA {
          const Vec3d to_point = field.bvh[i].Closest(p) - p;
          double score = nearness(Dot(to_point, to_point));
          for (int n = 0; n < count; ++n) score *= StandsOut(found[n], to_point, reach);
          if (score <= best_score) return;
          best_score = score;
          best = i;
          found[count] = {Length(to_point), DirectionOr(-to_point, {0, 1, 0})};
        });
    return best;
  }

  double reach_;
  double clearance_;
  int count_ = 0;
  Wall walls_[kMaxWalls];
};

}  // namespace spindrift
