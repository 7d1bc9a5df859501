#include "gpu/geometry/mesh.h"

#include "gpu/device/interrupt.h"
#include "gpu/geometry/aabb_tree.h"

namespace spindrift {
namespace {

// A triangle's box is padded by a fraction of its size, which exceeds the tolerance of
// Triangle::IntersectRay, and by a fraction of its coordinates, which exceeds their rounding error.
constexpr double kPadPerSize = 4e-9;
constexpr double kPadPerCoordinate = 1e-14;

Bounds BoundsOf(const Triangle& triangle) {
  Bounds bounds;
  for (const Vec3d& corner : {triangle.a, triangle.b, triangle.c}) bounds.Include(corner);
  const double pad = Largest(bounds.size()) * kPadPerSize +
                     Largest(Max(Abs(bounds.min), Abs(bounds.max))) * kPadPerCoordinate;
  return {bounds.min - Vec3d{pad, pad, pad}, bounds.max + Vec3d{pad, pad, pad}};
}

}  // namespace

Mesh::Mesh(IndexedMesh mesh, bool will_deform) : source_(std::move(mesh)) {
  std::vector<ShellTriangle> triangles = FindShells(source_);
  if (will_deform) {
    std::vector<bool> is_kept(source_.faces.size());
    for (const ShellTriangle& triangle : triangles) is_kept[triangle.origin.face] = true;
    for (int32_t face = 0; face < std::ssize(is_kept); ++face) {
      if (is_kept[face]) continue;
      triangles.push_back({source_.TriangleOf(source_.faces[face]), false, {face, false}});
    }
  }
  BuildBvh(triangles);
}

Face Mesh::CornersOf(size_t triangle) const {
  const FaceOrigin& origin = origins_[triangle];
  const Face& face = source_.faces[origin.face];
  return {face[0], face[origin.Corner(1)], face[origin.Corner(2)]};
}

void Mesh::BuildBvh(const std::vector<ShellTriangle>& source) {
  std::vector<Vec3d> centres;
  centres.reserve(source.size());
  for (const auto& [t, closed, origin] : source) centres.push_back(t.a + t.b + t.c);

  std::vector<int32_t> order;
  nodes_ = SplitAtMedians(centres, order);

  triangles_.reserve(order.size());
  for (const int32_t i : order) {
    PollInterrupt();
    triangles_.push_back(source[i].triangle);
    origins_.push_back(source[i].origin);
    closed_.push_back(source[i].closed ? 1 : 0);
    has_inside_ = has_inside_ || source[i].closed;
  }
  const std::vector<Bounds> boxes = FitNodes(triangles_);
  for (size_t i = 0; i < nodes_.size(); ++i) nodes_[i].bounds = boxes[i];
}

std::vector<Bounds> Mesh::FitNodes(const std::vector<Triangle>& triangles) const {
  std::vector<Bounds> boxes(nodes_.size());
  for (size_t index = triangles.empty() ? 0 : nodes_.size(); index-- > 0;) {
    PollInterrupt();
    const BvhNode& node = nodes_[index];
    for (int32_t i = 0; i < node.count; ++i)
      boxes[index].Include(BoundsOf(triangles[node.first + i]));
    for (int32_t child = 0; child < 2 && node.count == 0; ++child) {
      boxes[index].Include(boxes[node.first + child]);
    }
  }
  return boxes;
}

}  // namespace spindrift
