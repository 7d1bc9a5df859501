// A repaired triangle mesh with its BVH, in host memory. It is immutable.
#pragma once

#include <vector>

#include "gpu/geometry/bvh.h"
#include "gpu/geometry/shells.h"

namespace spindrift {

class Mesh {
 public:
  // Faces with no area are dropped, unless `will_deform` is set: then they may gain an area later.
  explicit Mesh(IndexedMesh mesh, bool will_deform = false);

  // A mesh with no triangles must not be queried.
  const std::vector<Triangle>& triangles() const { return triangles_; }
  const std::vector<BvhNode>& nodes() const { return nodes_; }
  Bvh bvh() const { return {{nodes_.data()}, {triangles_.data()}}; }
  const Bounds& bounds() const { return nodes_[0].bounds; }

  bool has_inside() const { return has_inside_; }
  const std::vector<int32_t>& closed() const { return closed_; }
  bool Contains(const Vec3d& p) const { return IsInside({bvh(), {closed_.data()}}, p); }

  // The mesh as it was given, before repair, and the face of it that each triangle came from.
  const IndexedMesh& source() const { return source_; }
  const FaceOrigin& origin(size_t triangle) const { return origins_[triangle]; }
  // Returns a triangle's corners as indices of the source's vertices.
  Face CornersOf(size_t triangle) const;

  // Refits the BVH: returns the box that each node would have around these triangles.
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
