// The walls near a cell, as a few weighted planes, and how much of the cell they leave open.
//
// The planes are those that the cell's centre sees, so each faces the centre unless that is inside
// a solid. Everything behind a plane counts as solid, however thin the wall really is. That is what
// lets one method serve primitives, closed meshes and sheets of no thickness.
#pragma once

#include "gpu/grid/cells.h"
#include "gpu/model/tuning/grid.h"

namespace spindrift {

// The fraction of the hat function, of radius 1, that lies in front of a plane at this distance.
SD_INLINE float HatInFront(float distance) {
  const float beyond = Max(1 - Abs(distance), 0.0F);
  return distance > 0 ? 1 - 0.5F * beyond * beyond : 0.5F * beyond * beyond;
}

// The fraction of a unit square in front of a plane. `u` and `v` are the components of the plane's
// normal along the square's sides, and `distance` is from the square's centre.
SD_INLINE float SquareInFront(float distance, float u, float v) {
  const float wide = Max(Abs(u), Abs(v));
  const float narrow = Min(Abs(u), Abs(v));
  // A square that lies in the plane counts as behind it, whichever way the rounding went.
  constexpr float kFlat = 2e-3F;
  if (wide < kFlat) return distance > kFlat ? 1 : 0;
  const float rest = 0.5F * (wide + narrow) - Abs(distance);
  const float smaller = rest <= 0        ? 0
                        : rest >= narrow ? 0.5F - Abs(distance) / wide
                                         : rest * rest / (2 * wide * narrow);
  return distance > 0 ? 1 - smaller : smaller;
}

// The same for a unit cube. It is exact where the plane is parallel to an axis.
SD_INLINE float CubeInFront(float distance, const Vec3f& normal) {
  const float wide = Max(Abs(normal.x), Max(Abs(normal.y), Abs(normal.z)));
  return SquareInFront(distance, wide, SqrtF(Max(1 - wide * wide, 0.0F)));
}

// Lengths are in cells, and points are offsets from the cell's centre.
struct WallPlane {
  Vec3f normal;
  float distance;
  float weight;

  SD_INLINE float DistanceTo(const Vec3f& point) const { return distance + Dot(normal, point); }
  SD_INLINE bool separates() const { return weight >= kSeparatingWallWeight; }
};

inline constexpr int kMaxCellWalls = 3;

struct CellWalls {
  int count = 0;
  WallPlane planes[kMaxCellWalls];

  SD_INLINE bool Hides(const Vec3f& point) const {
    bool hides = false;
    for (int n = 0; n < count; ++n)
      hides = hides || (planes[n].separates() && planes[n].DistanceTo(point) < 0);
    return hides;
  }
  // The same planes, measured from another point.
  SD_INLINE CellWalls From(const Vec3f& point) const {
    CellWalls moved = *this;
    for (int n = 0; n < count; ++n) moved.planes[n].distance = planes[n].DistanceTo(point);
    return moved;
  }
};

// CellWalls in 28 bytes. Zero is no walls.
struct PackedWalls {
  static constexpr float kNormalUnits = 32767, kDistanceUnits = 8192, kWeightUnits = 255;

  int16_t planes[kMaxCellWalls][4];
  uint8_t weights[kMaxCellWalls];
  uint8_t count;

  static SD_INLINE PackedWalls Of(const CellWalls& walls) {
    const auto word = [](float value) SD_LAMBDA {
      return static_cast<int16_t>(Clamp(value + (value < 0 ? -0.5F : 0.5F), -32767.0F, 32767.0F));
    };
    PackedWalls packed = {};
    packed.count = static_cast<uint8_t>(walls.count);
    for (int n = 0; n < walls.count; ++n) {
      const WallPlane& plane = walls.planes[n];
      for (int axis = 0; axis < 3; ++axis)
        packed.planes[n][axis] = word(plane.normal[axis] * kNormalUnits);
      packed.planes[n][3] = word(plane.distance * kDistanceUnits);
      packed.weights[n] = static_cast<uint8_t>(word(plane.weight * kWeightUnits));
    }
    return packed;
  }
  SD_INLINE CellWalls Unpack() const {
    CellWalls walls;
    walls.count = count;
    for (int n = 0; n < count; ++n) {
      walls.planes[n] = {
          Cast<float>(Vec3<int16_t>{planes[n][0], planes[n][1], planes[n][2]}) * (1 / kNormalUnits),
          static_cast<float>(planes[n][3]) * (1 / kDistanceUnits),
          static_cast<float>(weights[n]) / kWeightUnits};
    }
    return walls;
  }
};

// What each of a cell's planes belongs to, in a scene where a wall can move.
struct WallOwners {
  // A collider's index in the ColliderView, or the complement of a rigid body's index.
  int32_t owners[kMaxCellWalls];
  // The velocity that the wall has by deforming, in m/s.
  Vec3f deformation[kMaxCellWalls];
};

// Whose planes describe a cell. Its own do, unless its centre is on the far side of a wall from all
// the particles near it. It then takes those of a cell beside it, its viewpoint.
struct CellSide {
  // The offset to the viewpoint, as a side minus kOwnSide. It is 0 for the cell itself.
  int32_t viewpoint : 8;
  uint32_t has_walls : 1;
  // Whether there are particles near it on the side that its planes describe.
  uint32_t is_reached : 1;
  // Whether the centre is behind a wall.
  uint32_t is_hidden : 1;
  // For a hidden cell without a viewpoint, a bit for each of its own planes that has the particles
  // behind it, and so is turned round.
  uint32_t turned : kMaxCellWalls;
  // Whether there are particles on both sides of its walls.
  uint32_t is_split : 1;
  // Whether most of it is inside a solid that has no planes, such as a thick rigid body.
  uint32_t is_covered : 1;

  SD_INLINE Offset to_viewpoint() const { return OffsetOfSide(viewpoint + kOwnSide); }
  // All that the openings depend on, in 8 bits. It is zero for a cell without walls.
  SD_INLINE uint32_t Byte() const {
    // A hidden cell is always reached, so that combination of bits is free to stand for `turned`.
    if (turned != 0) return turned | 1 << 5 | 1 << 7;
    return (viewpoint & 31) | has_walls << 5 | is_reached << 6 | is_hidden << 7;
  }
  // A blind cell has too little open space near its centre to tell how full it is.
  SD_INLINE bool is_blind() const { return is_hidden || is_covered; }
};

// What OpenFaces found for a cell. Where no wall can move, that follows from the sides of the cell
// and of the three below it, which seldom change.
struct CellOpening {
  // Those four sides, in a byte each. It is zero until the rest has been written.
  uint32_t sides;
  float open[3];
  float room, centroid_height;
};

// The offset to the cell beyond a cell's most open face. It is zero if all are closed.
SD_INLINE Offset ThroughWidestFace(const Cell& cell, const FacesIn& open) {
  float widest = 0;
  int best = -1;
  for (int n = 0; n < 6; ++n) {
    const float fraction = open[n / 2][(cell + Along(n / 2, n % 2)).index()];
    if (fraction > widest) best = n;
    widest = Max(widest, fraction);
  }
  return Along(Max(best, 0) / 2, best < 0 ? 0 : best % 2 * 2 - 1);
}

// The bits of a block's state in the cache of walls.
enum WallBlockState : int32_t {
  kHasWalls = 1,
  // Something that moves was near, so the planes are good for one step only.
  kIsTransient = 2
};

struct WallsView {
  BlockView blocks;
  // For each slot, the block's place in the cache. Slot 0 has place 0, which has no walls.
  In<int32_t> places;
  // These four are indexed by place. `owners` is null where no wall can move, and `openings` is
  // null where one can.
  Out<int32_t> states;
  Out<PackedWalls> packed;
  Out<WallOwners> owners;
  Out<CellOpening> openings;
  In<CellSide> sides;

  SD_INLINE bool HasWalls(int32_t slot) const { return (states[places[slot]] & kHasWalls) != 0; }
  SD_INLINE int32_t CacheIndex(const Cell& cell) const {
    return places[cell.block()] * kBlockCells + cell.in_block();
  }
  // The planes that the cell's own centre sees.
  SD_INLINE CellWalls SeenBy(const Cell& cell) const {
    if (!HasWalls(cell.block())) return {};
    return packed[CacheIndex(cell)].Unpack();
  }

  // The planes that bound the particles' side of the cell.
  SD_INLINE CellWalls Of(const Cell& cell, const CellSide& side) const {
    if (!side.has_walls) return {};
    CellWalls own = packed[CacheIndex(cell)].Unpack();
    if (!side.is_hidden) return own;
    if (side.viewpoint == 0) {
      for (int n = 0; n < own.count; ++n) {
        WallPlane& plane = own.planes[n];
        if ((side.turned >> n & 1) != 0) {
          plane = {-plane.normal, -plane.distance, 1};
        } else if (n > 0 && side.turned != 0) {
          // What stands on the centre's side of a wall may not go on behind it.
          plane = {plane.normal, static_cast<float>(2 * kGridCornerRange), 0};
        }
      }
      own.planes[0].weight = 1;
      return own;
    }
    const Offset offset = side.to_viewpoint();
    CellWalls walls = SeenBy(cell + offset).From(-Cast<float>(offset));
    for (int n = 0; n < walls.count; ++n) Refine(own, walls.planes[n]);
    // In a corner, the wall between this cell and its viewpoint may be out of the latter's range.
    const WallPlane& nearest = own.planes[0];
    bool is_new = walls.count < kMaxCellWalls && nearest.separates() && nearest.distance >= 0 &&
                  nearest.DistanceTo(Cast<float>(offset)) < 0;
    for (int n = 0; n < walls.count; ++n)
      is_new = is_new && Dot(walls.planes[n].normal, nearest.normal) > -0.5F;
    if (is_new) walls.planes[walls.count++] = Turned(nearest);
    return walls;
  }

 private:
  static SD_INLINE WallPlane Turned(const WallPlane& plane) {
    return {-plane.normal, -plane.distance, plane.weight};
  }

  // A curved wall is nearer to its tangent plane at the cell's own nearest point. So that replaces
  // the viewpoint's plane, if the two are plainly of one surface.
  static SD_INLINE void Refine(const CellWalls& own, WallPlane& plane) {
    constexpr float kMinCosine = 0.85F, kMaxGap = 0.2F;
    for (int n = 0; n < own.count; ++n) {
      const WallPlane other =
          Dot(own.planes[n].normal, plane.normal) < 0 ? Turned(own.planes[n]) : own.planes[n];
      if (Dot(other.normal, plane.normal) < kMinCosine ||
          Abs(other.distance - plane.distance) > kMaxGap)
        continue;
      plane = {other.normal, other.distance, plane.weight};
      return;
    }
  }
};

}  // namespace spindrift
