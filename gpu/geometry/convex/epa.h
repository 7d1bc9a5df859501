// How deep two convex cores overlap, by growing a polytope within their difference (van den Bergen
// 2001). It starts from any tetrahedron there, so cores that only touch are no special case.
#pragma once

#include "gpu/geometry/convex/gjk.h"

namespace spindrift {

class Polytope {
 public:
  static constexpr int kMaxCorners = 64;
  static constexpr int kMaxSides = 2 * kMaxCorners;

  struct Side {
    Vec3d normal;
    double height;
    uint8_t corners[3];
  };
  struct Workspace {
    Difference corners[kMaxCorners];
    Side sides[kMaxSides];
    // Bit b of edges[a] is the edge from a to b.
    uint64_t edges[kMaxCorners];
  };

  SD_INLINE Polytope(const Convex& a, const Convex& b, Workspace& workspace)
      : a_(a),
        b_(b),
        corners_(workspace.corners),
        sides_(workspace.sides),
        edges_(workspace.edges) {}

  SD_INLINE Separation Solve() {
    Vec3d across = {};
    if (!Start(across)) return {0, across, corners_[0].on_first};
    const double size = Length(corners_[1].between - corners_[0].between);
    Separation best{-kFar};
    while (true) {
      const Side side = sides_[Nearest(1e-12 * size)];
      const Difference corner = Difference::Farthest(a_, b_, side.normal);
      const double depth = Dot(corner.between, side.normal);
      if (-depth >= best.distance - 1e-12 * size) {
        const Triangle on_first = {corners_[side.corners[0]].on_first,
                                   corners_[side.corners[1]].on_first,
                                   corners_[side.corners[2]].on_first};
        const Vec3d weights = Max(WeightsOn(side), Vec3d{});
        best = {-depth, -side.normal,
                on_first.Weighted(weights / (weights.x + weights.y + weights.z))};
      }
      if (depth - side.height <= 1e-8 * size || !Grow(corner, 1e-13 * size)) return best;
    }
  }

 private:
  // Where the difference is flat, it gives a direction across it and returns false.
  SD_INLINE bool Start(Vec3d& across) {
    const Vec3d apart = DirectionOr(a_.centre() - b_.centre(), Axis(1));
    corners_[0] = Difference::Farthest(a_, b_, -apart);
    const Vec3d origin = corners_[0].between;
    Vec3d spanned[3] = {};
    double size = 0;
    for (count_ = 1; count_ < 4; ++count_) {
      const auto rest_of = [&](Vec3d v) SD_LAMBDA {
        for (int i = 0; i < count_ - 1; ++i) v = v - spanned[i] * Dot(v, spanned[i]);
        return v;
      };
      double most = 0;
      for (int i = 0; i < 6; ++i) {
        const Vec3d direction = rest_of(Axis(i / 2) * (i % 2 == 0 ? 1 : -1));
        if (Dot(direction, direction) < 0.3) continue;
        across = Dot(direction, apart) < 0 ? -direction : direction;
        const Difference corner = Difference::Farthest(a_, b_, direction);
        if (Length(rest_of(corner.between - origin)) <= most) continue;
        most = Length(rest_of(corner.between - origin));
        corners_[count_] = corner;
      }
      size = Max(size, most);
      across = DirectionOr(across, apart);
      if (most <= 1e-9 * size) return false;
      spanned[count_ - 1] = rest_of(corners_[count_].between - origin) / most;
    }
    const bool is_right_handed = Dot(Cross(spanned[0], spanned[1]), spanned[2]) > 0;
    const int one = is_right_handed ? 1 : 2;
    const int two = 3 - one;
    return AddSide(0, two, one) && AddSide(0, one, 3) && AddSide(one, two, 3) && AddSide(two, 0, 3);
  }

  SD_INLINE Vec3d WeightsOn(const Side& side) const {
    return Triangle{corners_[side.corners[0]].between, corners_[side.corners[1]].between,
                    corners_[side.corners[2]].between}
        .WeightsOf({});
  }

  // Of several in one plane, the one that has the origin's foot.
  SD_INLINE int Nearest(double tie) const {
    int best = 0;
    for (int i = 1; i < side_count_; ++i) {
      const double gain = sides_[best].height - sides_[i].height;
      if (gain > tie ||
          (gain > -tie && Smallest(WeightsOn(sides_[i])) > Smallest(WeightsOn(sides_[best]))))
        best = i;
    }
    return best;
  }

  SD_INLINE bool AddSide(int a, int b, int c) {
    const Vec3d normal =
        Triangle{corners_[a].between, corners_[b].between, corners_[c].between}.Normal();
    const double length = Length(normal);
    if (side_count_ == kMaxSides || !(length > 0)) return false;
    sides_[side_count_++] = {
        normal / length,
        Dot(normal, corners_[a].between) / length,
        {static_cast<uint8_t>(a), static_cast<uint8_t>(b), static_cast<uint8_t>(c)}};
    return true;
  }

  // Replaces the sides that see a corner with a cone to it.
  SD_INLINE bool Grow(const Difference& corner, double hair) {
    if (count_ == kMaxCorners) return false;
    for (int i = 0; i < count_; ++i) edges_[i] = 0;
    for (int i = side_count_ - 1; i >= 0; --i) {
      if (Dot(sides_[i].normal, corner.between) - sides_[i].height <= hair) continue;
      for (int n = 0; n < 3; ++n)
        edges_[sides_[i].corners[n]] |= uint64_t{1} << sides_[i].corners[(n + 1) % 3];
      sides_[i] = sides_[--side_count_];
    }
    corners_[count_] = corner;
    for (int a = 0; a < count_; ++a) {
      for (uint64_t ends = edges_[a]; ends != 0; ends &= ends - 1) {
        const int b = CountOnes((ends - 1) & ~ends);
        if ((edges_[b] >> a & 1) == 0 && !AddSide(a, b, count_)) return false;
      }
    }
    ++count_;
    return side_count_ > 0;
  }

  const Convex& a_;
  const Convex& b_;
  Difference* corners_;
  Side* sides_;
  uint64_t* edges_;
  int count_ = 0;
  int side_count_ = 0;
};

SD_OUTLINE Separation CoreDepth(const Convex& a, const Convex& b, Polytope::Workspace& workspace) {
  return Polytope(a, b, workspace).Solve();
}

}  // namespace spindrift
