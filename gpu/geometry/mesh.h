// A triangle mesh made ready for queries, in host memory. Immutable.
#pragma once

#include <vector>

#include "gpu/geometry/bvh.h"
#include "gpu/geometry/shells.h"

namespace spindrift {

class Mesh {
 public:
  // One that is to deform keeps the faces that have no area yet.
  explicit Mesh(IndexedMesh mesh, bool will_deform = false);

  // No query may be made of a mesh with no triangles.
  const std::vector<Triangle>& triangles() const { return triangles_; }
  const std::vector<BvhNode>& nodes() const { return nodes_; }
  Bvh bvh() const { return {{nodes_.data()}, {triangles_.data()}}; }
  const Bounds& bounds() const { return nodes_[0].bounds; }

  bool has_inside() const { return has_inside_; }
  const std::vector<int32_t>& closed() const { return closed_; }
  bool Contains(const Vec3d& p) const { return IsInside({bvh(), {closed_.data()}}, p); }

  // As it was given, and where each triangle is in that.
  const IndexedMesh& source() const { return source_; }
  const FaceOrigin& origin(size_t triangle) const { return origins_[triangle]; }
  // The source's vertex numbers.
  Face CornersOf(size_t triangle) const;

  // The box of each node, were the triangles these.
  std::vector<Bounds> FitNodes(const std::vector<Triangle>& triangles) const;

 private:
  void BuildBvh(const std::vector<ShellTriangle>& source);

  IndexedMesh source_;
  std::vector<BvhNode> nodes_;
  std::vector<Triangle> triangles_;
  std::vector<FaceOrigin> origins_;
  std::vector<int32_t> closed_;
  bool has_inside_ = false;
};

}  // namespace spindrift
