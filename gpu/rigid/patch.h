// Contact patch generation. A patch is up to four contact points that share a normal. The closest
// features of two solids are clipped against each other (Sutherland-Hodgman), and the resulting
// points are reduced to four.
#pragma once

#include "gpu/geometry/convex/separation.h"
#include "gpu/model/tuning/rigid.h"

namespace spindrift {

struct ContactPatch {
  static constexpr int kMaxPoints = 4;

  struct Point {
    // The point on the piece, at the piece's pose at the start of the step.
    Vec3d position;
    double gap;
    // The other surface's velocity at the point, if it is a collider's.
    Vec3f collider_velocity;
  };

  // The normal points towards the piece.
  Vec3d normal;
  // How far the piece moves, relative to the other surface, until the time of impact.
  Vec3d impact_offset;
  int count;
  Point points[kMaxPoints];

  SD_INLINE double MinGap() const {
    double min_gap = kFar;
    for (int i = 0; i < count; ++i) min_gap = Min(min_gap, points[i].gap);
    return min_gap;
  }
};

// The points of a patch before they are reduced.
struct PatchCandidates {
  int count;
  ContactPatch::Point points[Facet::kMaxCorners + 10];

  SD_INLINE void Add(const ContactPatch::Point& point) { points[count++] = point; }
};

// Scratch memory for finding one patch at a time.
struct PatchWorkspace {
  Polytope::Workspace polytope;
  Facet own, other, clipped[2];
  PatchCandidates found;
  // A copy of a solid, which is advanced to the time of impact.
  Convex moved;
};

// Contact reduction: keeps the points that have small gaps and span the largest area. A point's
// score is halved if its gap exceeds the smallest by `margin`.
SD_OUTLINE void ReducePoints(const PatchCandidates& all, double margin, ContactPatch& patch) {
  double min_gap = kFar;
  Vec3d centroid = {};
  for (int i = 0; i < all.count; ++i) {
    min_gap = Min(min_gap, all.points[i].gap);
    centroid += all.points[i].position / all.count;
  }
  const ContactPatch::Point* kept = patch.points;
  patch.count = 0;
  for (int round = 0; round < ContactPatch::kMaxPoints; ++round) {
    int best = -1;
    double best_score = round == 0 ? -1 : margin * margin * kMinPatchPointScore;
    for (int i = 0; i < all.count; ++i) {
      const double excess = (all.points[i].gap - min_gap) / margin;
      const Vec3d away = all.points[i].position - (round == 0 ? centroid : kept[0].position);
      double score = Dot(away, away);
      if (round == 0 && excess > kMaxFirstPointExcess) continue;
      if (round >= 2) {
        // The score is the area that the point would add to the polygon so far.
        const auto beyond = [&](int from, int to) SD_LAMBDA {
          return Dot(Cross(all.points[i].position - kept[from].position,
                           kept[to].position - kept[from].position),
                     patch.normal);
        };
        const double side =
            round == 2 ? 0
            : Dot(Cross(kept[1].position - kept[0].position, kept[2].position - kept[0].position),
                  patch.normal) < 0
                ? -1
                : 1;
        score = round == 2 ? Abs(beyond(0, 1))
                           : Largest(Vec3d{beyond(0, 1), beyond(1, 2), beyond(2, 0)} * side);
      }
      score /= 1 + excess;
      if (score <= best_score) continue;
      best_score = score;
      best = i;
    }
    if (best < 0) return;
    patch.points[patch.count++] = all.points[best];
  }
}

// Writes the part of a facet that is in front of a plane to `remaining`.
SD_INLINE void ClipFacet(const Facet& whole, const Vec3d& origin, const Vec3d& inwards,
                         Facet& remaining) {
  remaining.count = 0;
  for (int i = 0; i < whole.count; ++i) {
    const Vec3d& from = whole.corners[i];
    const Vec3d& to = whole.corners[i + 1 < whole.count ? i + 1 : 0];
    const double start = Dot(from - origin, inwards);
    const double end = Dot(to - origin, inwards);
    if (start >= 0) remaining.Add(from);
    if ((start >= 0) != (end >= 0) && (whole.count > 2 || i == 0))
      remaining.Add(Mix(from, to, start / (start - end)));
  }
}

// Clips one of the workspace's two facets against the other, as seen along the normal. Adds the
// resulting corners to the candidates, unless their gap exceeds `max_gap`.
SD_OUTLINE void AddClippedPoints(const Vec3d& normal, double max_gap, PatchWorkspace& workspace) {
  const Facet& own = workspace.own;
  const Facet& other = workspace.other;
  const bool clips_own = other.count >= own.count || other.count > 2;
  const Facet& reference = clips_own ? other : own;
  const Facet& incident = clips_own ? own : other;
  if (reference.count < 2) return;
  const Vec3d* c = reference.corners;
  Vec3d face_normal = reference.count > 2
                          ? Cross(c[reference.count / 3] - c[0], c[2 * reference.count / 3] - c[0])
                          : Cross(Cross(c[1] - c[0], normal), c[1] - c[0]);
  const double slant = Dot(face_normal, normal);
  if (slant * slant <= kEdgeOnCosineSquared * Dot(face_normal, face_normal)) return;
  if (reference.count == 2) {
    // Two segments share more than a point only if they are parallel.
    const Vec3d along = incident.corners[incident.count - 1] - incident.corners[0];
    const Vec3d side = DirectionOr(Cross(c[1] - c[0], normal), {});
    if (incident.count < 2 || Abs(Dot(along, side)) > kParallelSegmentSine * Length(along)) return;
  }
  Facet* buffers = workspace.clipped;
  const Facet* remaining = &incident;
  for (int i = 0; i < reference.count && remaining->count > 0; ++i) {
    const Vec3d edge = c[i + 1 < reference.count ? i + 1 : 0] - c[i];
    ClipFacet(*remaining, c[i], reference.count == 2 ? edge : Cross(normal, edge) * slant,
              buffers[i % 2]);
    remaining = &buffers[i % 2];
  }
  for (int i = 0; i < remaining->count; ++i) {
    const Vec3d& corner = remaining->corners[i];
    const double height = Dot(corner - c[0], face_normal) / slant;
    if ((clips_own ? height : -height) > max_gap) continue;
    workspace.found.Add(
        {clips_own ? corner : corner - normal * height, clips_own ? height : -height});
  }
}

// Builds the patch of two solids, of which `a` has been advanced by `impact_offset` to the time of
// impact. If `is_exact`, the separation's point is their closest point, and the patch always
// represents it.
SD_OUTLINE void FindPatch(const Convex& a, const Convex& b, const Separation& separation,
                          const Vec3d& impact_offset, double margin, bool is_exact,
                          ContactPatch& patch, PatchWorkspace& workspace) {
  FindFacet(a, -separation.normal, workspace.own);
  FindFacet(b, separation.normal, workspace.other);
  PatchCandidates& found = workspace.found;
  found.count = 0;
  AddClippedPoints(separation.normal, Max(separation.distance, 0.0) + margin, workspace);
  double min_gap = kFar;
  for (int i = 0; i < found.count; ++i) {
    found.points[i].gap = Max(found.points[i].gap, separation.distance);
    min_gap = Min(min_gap, found.points[i].gap);
  }
  if (is_exact && min_gap > separation.distance + margin * kClosestPointTolerance)
    found.Add({separation.point, separation.distance});
  for (int i = 0; i < found.count; ++i) {
    found.points[i].position += -impact_offset;
    found.points[i].gap -= Dot(impact_offset, separation.normal);
  }
  patch.normal = separation.normal;
  patch.impact_offset = impact_offset;
  ReducePoints(found, margin, patch);
}

// Finds the patch of two convex solids, of which the first moves by `motion` in the step. The patch
// has no points if they never come within `margin`. `base_margin` is the part of that margin which
// does not allow for motion.
SD_OUTLINE void CollideConvex(const Convex& piece, const Convex& b, const Vec3d& motion,
                              double base_margin, double margin, ContactPatch& patch,
                              PatchWorkspace& workspace) {
  Convex& a = workspace.moved = piece;
  patch.count = 0;
  if (a.kind == Convex::Kind::kBox && b.kind == a.kind &&
      Length(motion) < kMaxBoxTestMotion * base_margin) {
    const Separation separation = FindBoxSeparation(a, b, margin + Length(motion));
    if (separation.distance + Min(Dot(motion, separation.normal), 0.0) > margin) return;
    FindPatch(a, b, separation, {}, margin, false, patch, workspace);
    if (patch.MinGap() < separation.distance + base_margin * kImpactTolerance) return;
    patch.count = 0;
  }
  const auto [separation, fraction] = AdvanceConservatively(
      a, motion, base_margin * kImpactTolerance, margin,
      [&](const Convex& moved, double limit)
          SD_LAMBDA { return FindSeparation(moved, b, limit, workspace.polytope); });
  if (separation.distance < kFar)
    FindPatch(a, b, separation, motion * fraction, margin, true, patch, workspace);
}

// The same against a half-space. The plane's distance is measured from the piece's centre.
SD_OUTLINE void CollidePlane(const Convex& a, const Surface& plane, const Vec3d& motion,
                             double margin, ContactPatch& patch, PatchWorkspace& workspace) {
  const auto gap_of = [&](const Vec3d& point) SD_LAMBDA {
    return plane.distance + Dot(point - a.centre(), plane.normal);
  };
  const Vec3d deepest = Support(a, -plane.normal);
  const double max_gap = margin + Max(-Dot(motion, plane.normal), 0.0);
  patch = {plane.normal};
  if (gap_of(deepest) > max_gap) return;
  Facet& facet = workspace.own;
  FindFacet(a, -plane.normal, facet);
  PatchCandidates& found = workspace.found;
  found.count = 0;
  for (int i = 0; i < facet.count; ++i) {
    if (gap_of(facet.corners[i]) <= max_gap)
      found.Add({facet.corners[i], gap_of(facet.corners[i])});
  }
  found.Add({deepest, gap_of(deepest)});
  ReducePoints(found, margin, patch);
}

}  // namespace spindrift
