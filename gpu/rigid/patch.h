// Where a convex piece lies against another surface: up to four points that share a normal.
#pragma once

#include "gpu/geometry/convex/separation.h"

namespace spindrift {

struct Patch {
  static constexpr int kKept = 4;

  struct Point {
    // On the piece, where it stands now.
    Vec3d place;
    double gap;
    // The other surface's velocity, where that is a collider's.
    Vec3f carried;
  };

  // Towards the piece.
  Vec3d normal;
  // How far the piece goes, relative to the other, before it gets there.
  Vec3d shift;
  int count;
  Point points[kKept];

  SD_INLINE double MinGap() const {
    double least = kFar;
    for (int i = 0; i < count; ++i) least = Min(least, points[i].gap);
    return least;
  }
};

// The points of a patch, before they are thinned out.
struct Candidates {
  int count;
  Patch::Point points[Facet::kMaxCorners + 10];

  SD_INLINE void Add(const Patch::Point& point) { points[count++] = point; }
};

// For finding one patch at a time.
struct PatchWorkspace {
  Polytope::Workspace polytope;
  Facet own, other, trimmed[2];
  Candidates found;
  // A solid on its way to where it meets another.
  Convex moved;
};

// Keeps the points that are near and span the largest area. Those within `margin` of the nearest
// count as about as near.
SD_OUTLINE void Thin(const Candidates& all, double margin, Patch& patch) {
  double least = kFar;
  Vec3d middle = {};
  for (int i = 0; i < all.count; ++i) {
    least = Min(least, all.points[i].gap);
    middle += all.points[i].place / all.count;
  }
  const Patch::Point* kept = patch.points;
  patch.count = 0;
  for (int rotation = 0; rotation < Patch::kKept; ++rotation) {
    int best = -1;
    double most = rotation == 0 ? -1 : margin * margin / 64;
    for (int i = 0; i < all.count; ++i) {
      const double excess = (all.points[i].gap - least) / margin;
      const Vec3d away = all.points[i].place - (rotation == 0 ? middle : kept[0].place);
      double score = Dot(away, away);
      if (rotation == 0 && excess > 1.0 / 64) continue;
      if (rotation >= 2) {
        // How much it would add to the polygon so far.
        const auto beyond = [&](int from, int to) SD_LAMBDA {
          return Dot(
              Cross(all.points[i].place - kept[from].place, kept[to].place - kept[from].place),
              patch.normal);
        };
        const double side =
            rotation == 2 ? 0
            : Dot(Cross(kept[1].place - kept[0].place, kept[2].place - kept[0].place),
                  patch.normal) < 0
                ? -1
                : 1;
        score = rotation == 2 ? Abs(beyond(0, 1))
                              : Largest(Vec3d{beyond(0, 1), beyond(1, 2), beyond(2, 0)} * side);
      }
      score /= 1 + excess;
      if (score <= most) continue;
      most = score;
      best = i;
    }
    if (best < 0) return;
    patch.points[patch.count++] = all.points[best];
  }
}

// Leaves the part of a facet that is in front of a plane.
SD_INLINE void Trim(const Facet& whole, const Vec3d& origin, const Vec3d& inwards, Facet& left) {
  left.count = 0;
  for (int i = 0; i < whole.count; ++i) {
    const Vec3d& from = whole.corners[i];
    const Vec3d& to = whole.corners[i + 1 < whole.count ? i + 1 : 0];
    const double start = Dot(from - origin, inwards);
    const double end = Dot(to - origin, inwards);
    if (start >= 0) left.Add(from);
    if ((start >= 0) != (end >= 0) && (whole.count > 2 || i == 0))
      left.Add(Mix(from, to, start / (start - end)));
  }
}

// Adds to the workspace's candidates the corners of what its two facets share as seen along the
// normal, as far as they are within `reach` of each other.
SD_OUTLINE void AddOverlap(const Vec3d& normal, double reach, PatchWorkspace& workspace) {
  const Facet& own = workspace.own;
  const Facet& other = workspace.other;
  const bool cuts_own = other.count >= own.count || other.count > 2;
  const Facet& frame = cuts_own ? other : own;
  const Facet& cut = cuts_own ? own : other;
  if (frame.count < 2) return;
  const Vec3d* c = frame.corners;
  Vec3d across = frame.count > 2 ? Cross(c[frame.count / 3] - c[0], c[2 * frame.count / 3] - c[0])
                                 : Cross(Cross(c[1] - c[0], normal), c[1] - c[0]);
  const double slant = Dot(across, normal);
  if (slant * slant <= 0.01 * Dot(across, across)) return;
  if (frame.count == 2) {
    // Two segments share more than a point only if they are parallel.
    const Vec3d along = cut.corners[cut.count - 1] - cut.corners[0];
    const Vec3d side = DirectionOr(Cross(c[1] - c[0], normal), {});
    if (cut.count < 2 || Abs(Dot(along, side)) > 0.05 * Length(along)) return;
  }
  Facet* turns = workspace.trimmed;
  const Facet* left = &cut;
  for (int i = 0; i < frame.count && left->count > 0; ++i) {
    const Vec3d edge = c[i + 1 < frame.count ? i + 1 : 0] - c[i];
    Trim(*left, c[i], frame.count == 2 ? edge : Cross(normal, edge) * slant, turns[i % 2]);
    left = &turns[i % 2];
  }
  for (int i = 0; i < left->count; ++i) {
    const Vec3d& corner = left->corners[i];
    const double height = Dot(corner - c[0], across) / slant;
    if ((cuts_own ? height : -height) > reach) continue;
    workspace.found.Add(
        {cuts_own ? corner : corner - normal * height, cuts_own ? height : -height});
  }
}

// `a` has been moved by `shift` to where it meets `b`. Where `is_sure`, the separation's point is
// their nearest, and is always among those of the patch.
SD_OUTLINE void FindPatch(const Convex& a, const Convex& b, const Separation& separation,
                          const Vec3d& shift, double margin, bool is_sure, Patch& patch,
                          PatchWorkspace& workspace) {
  FindFacet(a, -separation.normal, workspace.own);
  FindFacet(b, separation.normal, workspace.other);
  Candidates& found = workspace.found;
  found.count = 0;
  AddOverlap(separation.normal, Max(separation.distance, 0.0) + margin, workspace);
  double least = kFar;
  for (int i = 0; i < found.count; ++i) {
    found.points[i].gap = Max(found.points[i].gap, separation.distance);
    least = Min(least, found.points[i].gap);
  }
  if (is_sure && least > separation.distance + margin / 32)
    found.Add({separation.point, separation.distance});
  for (int i = 0; i < found.count; ++i) {
    found.points[i].place += -shift;
    found.points[i].gap -= Dot(shift, separation.normal);
  }
  patch.normal = separation.normal;
  patch.shift = shift;
  Thin(found, margin, patch);
}

// Of two convex solids, the first of which makes `motion` in the step. It has no points if they do
// not come within `margin`. `slack` is the part of that which is not for their motion.
SD_OUTLINE void MeetConvex(const Convex& piece, const Convex& b, const Vec3d& motion, double slack,
                           double margin, Patch& patch, PatchWorkspace& workspace) {
  Convex& a = workspace.moved = piece;
  patch.count = 0;
  if (a.kind == Convex::Kind::kBox && b.kind == a.kind && Length(motion) < 8 * slack) {
    const Separation separation = SeparateBoxes(a, b, margin + Length(motion));
    if (separation.distance + Min(Dot(motion, separation.normal), 0.0) > margin) return;
    FindPatch(a, b, separation, {}, margin, false, patch, workspace);
    if (patch.MinGap() < separation.distance + slack / 8) return;
    patch.count = 0;
  }
  const auto [separation, share] =
      Approach(a, motion, slack / 8, margin, [&](const Convex& moved, double limit) SD_LAMBDA {
        return Separate(moved, b, limit, workspace.polytope);
      });
  if (separation.distance < kFar)
    FindPatch(a, b, separation, motion * share, margin, true, patch, workspace);
}

// The same against all that is behind a plane, which is given as seen from the piece's centre.
SD_OUTLINE void MeetPlane(const Convex& a, const Surface& plane, const Vec3d& motion, double margin,
                          Patch& patch, PatchWorkspace& workspace) {
  const auto gap_of = [&](const Vec3d& point) SD_LAMBDA {
    return plane.distance + Dot(point - a.centre(), plane.normal);
  };
  const Vec3d lowest = Support(a, -plane.normal);
  const double reach = margin + Max(-Dot(motion, plane.normal), 0.0);
  patch = {plane.normal};
  if (gap_of(lowest) > reach) return;
  Facet& facet = workspace.own;
  FindFacet(a, -plane.normal, facet);
  Candidates& found = workspace.found;
  found.count = 0;
  for (int i = 0; i < facet.count; ++i) {
    if (gap_of(facet.corners[i]) <= reach) found.Add({facet.corners[i], gap_of(facet.corners[i])});
  }
  found.Add({lowest, gap_of(lowest)});
  Thin(found, margin, patch);
}

}  // namespace spindrift
