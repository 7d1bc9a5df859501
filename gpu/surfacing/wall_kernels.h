// Kernels that fit the surface to walls, which are triangles with no inside or outside.
//
// A point is behind a wall if the wall hides it from its nearest particle, so thin, open and closed
// walls are treated alike. The field is first extended to a little behind the walls, which carries
// a free surface straight up to them. The vertices there are then moved onto the walls.
#pragma once

#include "gpu/geometry/bvh.h"
#include "gpu/geometry/primitive.h"
#include "gpu/surfacing/march_kernels.h"

namespace spindrift::surfacing {

// Where a point that is behind the walls meets them.
struct WallContact {
  Vec3d point;
  // The way from `point` to one unit of length behind every wall that meets there.
  Vec3d inwards;
  bool is_behind;
};

// The walls, and the particles that tell their sides apart. Points are in metres.
struct WallView {
  // A corner has three walls, and a curved one may need another try.
  static constexpr int kMaxWalls = 4;
  // How far in front of a wall a projected point is put, in voxels, so that it has a definite side.
  static constexpr double kClearance = 1e-4;

  Bvh bvh;
  BlockGrid grid;
  VectorIn particles;
  double voxel_metres;

  SD_INLINE Vec3d OriginOf(int32_t block) const {
    return Cast<double>(BlockOf(grid.keys[block]) * grid.width) * voxel_metres;
  }

  // Returns a distance of `range` if no wall is nearer.
  SD_INLINE Surface Nearest(const Vec3d& point, double range) const {
    Surface surface = {range, {0, 1, 0}};
    bvh.Search(
        [&](const Bounds& bounds) SD_LAMBDA {
          const double squared = bounds.DistanceSquared(point);
          return squared < surface.distance * surface.distance ? squared : kFar;
        },
        [&](int32_t i) SD_LAMBDA {
          const Vec3d away = point - bvh[i].Closest(point);
          if (Dot(away, away) < surface.distance * surface.distance)
            surface = {Length(away), DirectionOr(away, surface.normal)};
        });
    return surface;
  }

  // Returns the nearest particle to a point in or beside a block. Every block has one around it.
  SD_INLINE Vec3d NearestParticle(int32_t block, const Vec3d& point) const {
    const Vec3d corner = OriginOf(block);
    const Vec3f local = Cast<float>((point - corner) / voxel_metres);
    Vec3f nearest = {};
    float min_square = 1e30F;
    const auto width = static_cast<float>(grid.width);
    // The block itself comes first, so that most of the others can be skipped.
    for (int n = kCentreNeighbor; n < kCentreNeighbor + kNeighborCount; ++n) {
      const Vec3f low =
          Cast<float>(Sample{n % 3 - 1, n / 3 % 3 - 1, n / 9 % 3 - 1}) * width - local;
      const auto gap = [&](float x) SD_LAMBDA { return Max(Max(x, -x - width), 0.0F); };
      const Vec3f gaps = {gap(low.x), gap(low.y), gap(low.z)};
      const int32_t other = grid.Neighbor(block, n % kNeighborCount);
      if (other == kNoBlock || Dot(gaps, gaps) >= min_square) continue;
      for (int32_t i = grid.starts[other], end = grid.starts[other + 1]; i < end; ++i) {
        const Vec3f d = particles[i] + low;
        if (Dot(d, d) < min_square) min_square = Dot(d, d), nearest = d;
      }
    }
    return point + Cast<double>(nearest) * voxel_metres;
  }

  // Projects a point onto each wall that hides it from the particle, until none does.
  SD_INLINE WallContact Project(const Vec3d& particle, const Vec3d& point) const {
    const double clearance = kClearance * voxel_metres;
    WallContact contact = {point, {}, false};
    for (int wall = 0; wall < kMaxWalls; ++wall) {
      const int32_t crossed = bvh.FirstCrossed(particle, contact.point);
      if (crossed == Bvh::kNoTriangle) break;
      const Triangle triangle = bvh[crossed];
      Vec3d front = DirectionOr(triangle.Normal(), {});
      if (Dot(front, particle - triangle.a) < 0) front = -front;
      contact.point += front * (clearance - Dot(front, contact.point - triangle.a));
      contact.inwards += front * -Max(1 + Dot(front, contact.inwards), 0.0);
      contact.is_behind = true;
    }
    if (!contact.is_behind) return contact;
    // On a convex wall, a triangle's plane lies in front of its neighbours.
    const double range = Length(point - particle);
    const Surface surface = Nearest(contact.point, range);
    if (surface.distance < range) contact.point += surface.normal * (clearance - surface.distance);
    return contact;
  }
};

// Marks the blocks whose samples a wall may affect. They are sampled even deep in the liquid.
struct FindBlocksAtWalls {
  WallView walls;
  // How far from a wall the field is changed, in metres.
  double reach;
  Out<int32_t> is_at_wall, is_interior;

  SD_INLINE void operator()(int32_t block) const {
    constexpr double kHalfDiagonal = 0.87;
    const double size = walls.grid.width * walls.voxel_metres, range = size * kHalfDiagonal + reach;
    const Vec3d centre = walls.OriginOf(block) + Vec3d{size, size, size} / 2;
    const bool is_near = walls.Nearest(centre, range).distance < range;
    is_at_wall.Set(block, is_near ? 1 : 0);
    if (is_near) is_interior.Set(block, 0);
  }
};

// The field fades towards a wall, because no particles are behind it. So each sample that is near
// or behind a wall takes the value at `reach` in front of it, if that is higher.
struct ExtendFieldToWalls {
  // How fast the field falls at the margin behind a wall, for each voxel.
  static constexpr double kCutSlope = 0.5;
  // A point that is this fraction of `reach` from every wall is far enough from them.
  static constexpr double kNearEnough = 0.98;

  WallView walls;
  SampledField field;
  In<int32_t> is_at_wall;
  // In metres. The extended field ends at `margin` behind a wall.
  double reach, margin;
  Out<float> extended;

  // An item is one row of a block's samples.
  SD_INLINE void operator()(int32_t row) const {
    const int32_t width = field.grid.width, block = row / (width * width);
    if (field.grid.is_interior[block] != 0) return;
    for (Sample at = {0, row % width, row / width % width}; at.x < width; ++at.x) {
      const int32_t index = field.IndexIn(block, at);
      extended.Set(index, is_at_wall[block] != 0 ? ValueAt(block, at) : field.values[index]);
    }
  }

 private:
  // Whether a sample is a corner of a cube that no block owns. It must stay outside the surface, or
  // the mesh would have a hole there.
  SD_INLINE bool IsOnRim(int32_t block, const Sample& at) const {
    for (int corner = 1; corner < 8; ++corner) {
      const Sample back = CornerOf({}, corner);
      if (back.x * at.x + back.y * at.y + back.z * at.z == 0 &&
          field.grid.Neighbor(block, kCentreNeighbor - back.x - 3 * back.y - 9 * back.z) ==
              kNoBlock)
        return true;
    }
    return false;
  }

  SD_INLINE float ValueAt(int32_t block, const Sample& at) const {
    if (IsOnRim(block, at)) return 0;
    const float own = field.At(block, at);
    const Vec3d point = walls.OriginOf(block) + Cast<double>(at) * walls.voxel_metres;
    // The field from in front of a wall reaches at most a block's width behind it.
    const double range = Max(Max(reach, margin + walls.voxel_metres),
                             own < kSurfaceLevel ? 0 : field.grid.width * walls.voxel_metres);
    if (!(walls.Nearest(point, range).distance < range)) return own;
    const Vec3d particle = walls.NearestParticle(block, point);
    const WallContact contact = walls.Project(particle, point);
    // A sample may lie on a wall, and then only its particle tells which side is the front.
    Vec3d probe = Mix(contact.point, particle, WallView::kClearance);
    bool is_near = false;
    for (int wall = 0; wall < WallView::kMaxWalls - 1; ++wall) {
      const Surface surface = walls.Nearest(probe, reach * kNearEnough);
      if (!(surface.distance < reach * kNearEnough)) break;
      probe += surface.normal * (reach - surface.distance);
      is_near = true;
    }
    if (!contact.is_behind) return is_near ? Max(own, Interpolate(block, probe)) : own;
    const double voxels_left = (margin - Length(point - contact.point)) / walls.voxel_metres;
    return Min(Max(Interpolate(block, contact.point), Interpolate(block, probe)),
               static_cast<float>(kSurfaceLevel + voxels_left * kCutSlope));
  }

  // Interpolates the field trilinearly, at a point that is within a few blocks of this one.
  SD_INLINE float Interpolate(int32_t block, const Vec3d& point) const {
    const int32_t width = field.grid.width;
    Vec3d local = (point - walls.OriginOf(block)) / walls.voxel_metres;
    while (Smallest(local) < 0 || Largest(local) > width) {
      const auto side = [&](double x) SD_LAMBDA { return x < 0 ? -1 : x > width ? 1 : 0; };
      const Sample step = {side(local.x), side(local.y), side(local.z)};
      block = field.grid.Neighbor(block, kCentreNeighbor + step.x + 3 * step.y + 9 * step.z);
      if (block == kNoBlock) return 0;
      local = local - Cast<double>(step * width);
    }
    const double last = width - 1;
    const Sample cube = Cast<int32_t>(Min(local, Vec3d{last, last, last}));
    const Vec3f upper = Cast<float>(local - Cast<double>(cube)), lower = Vec3f{1, 1, 1} - upper;
    float sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
      sum += field.At(block, CornerOf(cube, corner)) * ((corner & 1) != 0 ? upper.x : lower.x) *
             ((corner & 2) != 0 ? upper.y : lower.y) * ((corner & 4) != 0 ? upper.z : lower.z);
    }
    return sum;
  }
};

// Moves each vertex that is behind a wall to `overlap` metres behind it.
struct MoveVerticesToWalls {
  // A vertex keeps this fraction of its depth, so that no two vertices coincide.
  static constexpr double kKeptDepth = 0.005;

  WallView walls;
  In<int32_t> is_at_wall, vertex_blocks;
  double overlap;
  Out<Vec3f> positions;

  SD_INLINE void operator()(int32_t i) const {
    const Vec3d point = Cast<double>(positions[i]);
    if (is_at_wall[vertex_blocks[i]] == 0) return;
    const WallContact contact =
        walls.Project(walls.NearestParticle(vertex_blocks[i], point), point);
    if (!contact.is_behind) return;
    positions.Set(i,
                  Cast<float>(Mix(contact.point, point, kKeptDepth) + contact.inwards * overlap));
  }
};

}  // namespace spindrift::surfacing
