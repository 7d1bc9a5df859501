// A triangle mesh made ready for queries, in host memory. Immutable.
#pragma once

#include <vector>

#include "gpu/geometry/bvh.h"
#include "gpu/geometry/shells.h"

namespace spindrift {

class Mesh {
 public:
  explicit Mesh(IndexedMesh mesh);

  // No query may be made of a mesh with no triangles.
  const std::vector<Triangle>& triangles() const { return triangles_; }
  const std::vector<BvhNode>& nodes() const { return nodes_; }
  Bvh bvh() const { return {{nodes_.data()}, {triangles_.data()}}; }
  const Bounds& bounds() const { return nodes_[0].bounds; }

  bool has_inside() const { return has_inside_; }
  // Whether the closed shells wind around `p`. Overlapping shells unite, and one that faces inwards
  // within another is a cavity.
  bool Contains(const Vec3d& p) const;

 private:
  void BuildBvh(const std::vector<ShellTriangle>& source);

  std::vector<BvhNode> nodes_;
  std::vector<Triangle> triangles_;
  std::vector<bool> closed_;
  bool has_inside_ = false;
};

}  // namespace spindrift
