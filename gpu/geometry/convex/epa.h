// The expanding polytope algorithm (EPA; van den Bergen 2001), which finds the penetration depth of
// two convex cores by growing a polytope inside their Minkowski difference. It starts from any
// tetrahedron in the difference, and not from GJK's simplex, so cores that only touch need no
// special case.
#pragma once

#include "gpu/geometry/convex/gjk.h"

namespace spindrift {

class Polytope {
 public:
  static constexpr int kMaxVertices = 64;
  static constexpr int kMaxFaces = 2 * kMaxVertices;

  struct Face {
    Vec3d normal;
    double height;
    uint8_t vertices[3];
  };
  struct Workspace {
    SupportPoint vertices[kMaxVertices];
    Face faces[kMaxFaces];
    // Bit b of edges[a] marks the edge from vertex a to vertex b of a face that is being removed.
    uint64_t edges[kMaxVertices];
  };

  SD_INLINE Polytope(const Convex& a, const Convex& b, Workspace& workspace)
      : a_(a),
        b_(b),
        vertices_(workspace.vertices),
        faces_(workspace.faces),
        edges_(workspace.edges) {}

  SD_INLINE Separation Solve() {
    Vec3d across = {};
    if (!BuildTetrahedron(across)) return {0, across, vertices_[0].on_a};
    const double size = Length(vertices_[1].difference - vertices_[0].difference);
    Separation best{-kFar};
    while (true) {
      const Face face = faces_[NearestFace(kTieTolerance * size)];
      const SupportPoint vertex = SupportPoint::Of(a_, b_, face.normal);
      const double depth = Dot(vertex.difference, face.normal);
      if (-depth >= best.distance - kTieTolerance * size) {
        const Triangle on_a = {vertices_[face.vertices[0]].on_a, vertices_[face.vertices[1]].on_a,
                               vertices_[face.vertices[2]].on_a};
        const Vec3d weights = Max(OriginWeights(face), Vec3d{});
        best = {-depth, -face.normal, on_a.PointAt(weights / (weights.x + weights.y + weights.z))};
      }
      if (depth - face.height <= kConvergenceTolerance * size ||
          !Expand(vertex, kVisibilityTolerance * size))
        return best;
    }
  }

 private:
  // These tolerances are fractions of the size of the first tetrahedron.
  //
  // Two depths or face distances that differ by less than this count as equal.
  static constexpr double kTieTolerance = 1e-12;
  // The search ends once a support point is no farther than this beyond the nearest face.
  static constexpr double kConvergenceTolerance = 1e-8;
  // A face is visible from a vertex that is more than this in front of it.
  static constexpr double kVisibilityTolerance = 1e-13;
  // The Minkowski difference is flat if it is no thicker than this.
  static constexpr double kFlatTolerance = 1e-9;
  // An axis is a search direction only if this much of its squared length lies outside the span of
  // the vertices so far. At least one axis always has a third.
  static constexpr double kMinOrthogonalSquare = 0.3;

  // Builds the first tetrahedron. If the Minkowski difference is flat, it sets `across` to a
  // direction perpendicular to it and returns false.
  SD_INLINE bool BuildTetrahedron(Vec3d& across) {
    const Vec3d apart = DirectionOr(a_.centre() - b_.centre(), Axis(1));
    vertices_[0] = SupportPoint::Of(a_, b_, -apart);
    const Vec3d origin = vertices_[0].difference;
    Vec3d basis[3] = {};
    double size = 0;
    for (vertex_count_ = 1; vertex_count_ < 4; ++vertex_count_) {
      const auto orthogonal_part = [&](Vec3d v) SD_LAMBDA {
        for (int i = 0; i < vertex_count_ - 1; ++i) v = v - basis[i] * Dot(v, basis[i]);
        return v;
      };
      double max_offset = 0;
      for (int i = 0; i < 6; ++i) {
        const Vec3d direction = orthogonal_part(Axis(i / 2) * (i % 2 == 0 ? 1 : -1));
        if (Dot(direction, direction) < kMinOrthogonalSquare) continue;
        across = Dot(direction, apart) < 0 ? -direction : direction;
        const SupportPoint vertex = SupportPoint::Of(a_, b_, direction);
        if (Length(orthogonal_part(vertex.difference - origin)) <= max_offset) continue;
        max_offset = Length(orthogonal_part(vertex.difference - origin));
        vertices_[vertex_count_] = vertex;
      }
      size = Max(size, max_offset);
      across = DirectionOr(across, apart);
      if (max_offset <= kFlatTolerance * size) return false;
      basis[vertex_count_ - 1] =
          orthogonal_part(vertices_[vertex_count_].difference - origin) / max_offset;
    }
    const bool is_right_handed = Dot(Cross(basis[0], basis[1]), basis[2]) > 0;
    const int one = is_right_handed ? 1 : 2;
    const int two = 3 - one;
    return AddFace(0, two, one) && AddFace(0, one, 3) && AddFace(one, two, 3) && AddFace(two, 0, 3);
  }

  SD_INLINE Vec3d OriginWeights(const Face& face) const {
    return Triangle{vertices_[face.vertices[0]].difference, vertices_[face.vertices[1]].difference,
                    vertices_[face.vertices[2]].difference}
        .Barycentric({});
  }

  // Returns the face nearest to the origin. Among faces whose distances are within `tie` of each
  // other, it prefers the one that contains the origin's projection.
  SD_INLINE int NearestFace(double tie) const {
    int best = 0;
    for (int i = 1; i < face_count_; ++i) {
      const double gain = faces_[best].height - faces_[i].height;
      if (gain > tie || (gain > -tie && Smallest(OriginWeights(faces_[i])) >
                                            Smallest(OriginWeights(faces_[best]))))
        best = i;
    }
    return best;
  }

  SD_INLINE bool AddFace(int a, int b, int c) {
    const Vec3d normal =
        Triangle{vertices_[a].difference, vertices_[b].difference, vertices_[c].difference}
            .Normal();
    const double length = Length(normal);
    if (face_count_ == kMaxFaces || !(length > 0)) return false;
    faces_[face_count_++] = {
        normal / length,
        Dot(normal, vertices_[a].difference) / length,
        {static_cast<uint8_t>(a), static_cast<uint8_t>(b), static_cast<uint8_t>(c)}};
    return true;
  }

  // Removes the faces that are visible from `vertex`, and connects their horizon to it. Returns
  // false if the polytope is full or has become degenerate.
  SD_INLINE bool Expand(const SupportPoint& vertex, double tolerance) {
    if (vertex_count_ == kMaxVertices) return false;
    for (int i = 0; i < vertex_count_; ++i) edges_[i] = 0;
    for (int i = face_count_ - 1; i >= 0; --i) {
      if (Dot(faces_[i].normal, vertex.difference) - faces_[i].height <= tolerance) continue;
      for (int n = 0; n < 3; ++n)
        edges_[faces_[i].vertices[n]] |= uint64_t{1} << faces_[i].vertices[(n + 1) % 3];
      faces_[i] = faces_[--face_count_];
    }
    vertices_[vertex_count_] = vertex;
    for (int a = 0; a < vertex_count_; ++a) {
      for (uint64_t ends = edges_[a]; ends != 0; ends &= ends - 1) {
        const int b = CountOnes((ends - 1) & ~ends);
        if ((edges_[b] >> a & 1) == 0 && !AddFace(a, b, vertex_count_)) return false;
      }
    }
    ++vertex_count_;
    return face_count_ > 0;
  }

  const Convex& a_;
  const Convex& b_;
  SupportPoint* vertices_;
  Face* faces_;
  uint64_t* edges_;
  int vertex_count_ = 0;
  int face_count_ = 0;
};

// Returns the separation of two cores that touch or overlap. Its distance is minus the depth.
SD_OUTLINE Separation CoreDepth(const Convex& a, const Convex& b, Polytope::Workspace& workspace) {
  // Far from the origin, support points are rounded too coarsely for the many thin faces that a
  // curved surface gives the polytope, so such a pair is solved about its own centre. Within this
  // many metres it is not, because released results there depend on the rounding.
  constexpr double kRecentreDistance = 16;
  const bool recentres =
      (a.is_round() || b.is_round()) && Largest(Abs(b.centre())) > kRecentreDistance;
  Convex local_a = a;
  Convex local_b = b;
  if (recentres) {
    local_a.transform.offset = a.centre() - b.centre();
    local_b.transform.offset = {};
  }
  Separation found = Polytope(local_a, local_b, workspace).Solve();
  if (recentres) found.point += b.centre();
  return found;
}

}  // namespace spindrift
