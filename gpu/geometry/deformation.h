// The vertex animation of a deforming mesh, in host memory. Vertices move linearly between evenly
// spaced keyframes, and are held still before the first and after the last. It is immutable.
#pragma once

#include <memory>

#include "gpu/geometry/mesh.h"

namespace spindrift {

class Deformation {
 public:
  // No step may contain a keyframe, so keyframes fall on frames.
  struct Keys {
    // The time of the first keyframe, which is the mesh itself.
    double start = 0;
    double seconds_apart = 1;
    // For each later keyframe, each vertex's displacement from the first keyframe.
    std::vector<std::vector<Vec3f>> displacements;
  };

  // An interval of time between keyframe `key` and the next. `from` and `to` are fractions of the
  // time between those keyframes.
  struct Span {
    int key = 0;
    double from = 0;
    double to = 0;
  };

  Deformation(std::shared_ptr<const Mesh> mesh, Keys keys);

  Span SpanOf(double from, double to) const;
  // Returns a box that contains the mesh throughout the span.
  Bounds Swept(const Span& span) const;
  // Returns the farthest that any vertex moves during the span.
  double Travel(const Span& span) const { return travels_[span.key] * (span.to - span.from); }

  // Triangles are indexed as in Mesh::triangles().
  Triangle TriangleAt(int key, size_t triangle) const;
  std::vector<Triangle> TrianglesAt(int key) const;

  int64_t bytes() const;

 private:
  Vec3d VertexAt(int key, size_t vertex) const;

  std::shared_ptr<const Mesh> mesh_;
  Keys keys_;
  // The mesh's bounds at each keyframe.
  std::vector<Bounds> bounds_;
  // The farthest that any vertex moves from each keyframe to the next.
  std::vector<double> travels_;
};

}  // namespace spindrift
