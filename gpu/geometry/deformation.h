// A mesh's vertices over time, in host memory: straight lines between keys that are evenly spaced,
// and held before the first and after the last. Immutable.
#pragma once

#include <memory>

#include "gpu/geometry/mesh.h"

namespace spindrift {

class Deformation {
 public:
  // No step may have a key inside it, so keys are at frames.
  struct Keys {
    // The mesh itself is the first key, and is at this time.
    double start = 0;
    double seconds_apart = 1;
    // For each later key, how far each vertex is from the first.
    std::vector<std::vector<Vec3f>> shifts;
  };

  // Some time between a key and the next, as shares of the way.
  struct Span {
    int key = 0;
    double from = 0;
    double to = 0;
  };

  Deformation(std::shared_ptr<const Mesh> mesh, Keys keys);

  Span SpanOf(double from, double to) const;
  // A box around the mesh throughout the span, and the farthest that a vertex goes in it.
  Bounds Swept(const Span& span) const;
  double Travel(const Span& span) const { return travels_[span.key] * (span.to - span.from); }

  // In the order of the mesh's triangles.
  Triangle TriangleAt(int key, size_t triangle) const;
  std::vector<Triangle> TrianglesAt(int key) const;

  int64_t bytes() const;

 private:
  Vec3d VertexAt(int key, size_t vertex) const;

  std::shared_ptr<const Mesh> mesh_;
  Keys keys_;
  // At each key, and from each to the next.
  std::vector<Bounds> bounds_;
  std::vector<double> travels_;
};

}  // namespace spindrift
