#include "gpu/geometry/mesh.h"

#include <algorithm>
#include <numeric>

namespace spindrift {
namespace {

constexpr int32_t kLeafTriangles = 4;

// Padded by more than Triangle::Crossing grows a triangle, and more than rounding error.
Bounds BoundsOf(const Triangle& triangle) {
  Bounds bounds;
  for (const Vec3d& corner : {triangle.a, triangle.b, triangle.c}) bounds.Include(corner);
  const double pad =
      Largest(bounds.size()) * 4e-9 + Largest(Max(Abs(bounds.min), Abs(bounds.max))) * 1e-14;
  return {bounds.min - Vec3d{pad, pad, pad}, bounds.max + Vec3d{pad, pad, pad}};
}

}  // namespace

Mesh::Mesh(IndexedMesh mesh) { BuildBvh(FindShells(std::move(mesh))); }

void Mesh::BuildBvh(const std::vector<ShellTriangle>& source) {
  std::vector<int32_t> order(source.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Vec3d> centres;
  centres.reserve(source.size());
  for (const auto& [t, closed] : source) centres.push_back(t.a + t.b + t.c);

  nodes_.push_back({.count = static_cast<int32_t>(source.size())});
  for (size_t index = 0; index < nodes_.size(); ++index) {
    const auto [bounds, first, count] = nodes_[index];
    const auto begin = order.begin() + first;
    if (count <= kLeafTriangles) {
      // nth_element leaves an order that depends on the standard library.
      std::sort(begin, begin + count);
      continue;
    }
    Bounds spread;
    std::for_each(begin, begin + count, [&](int32_t i) { spread.Include(centres[i]); });
    const Vec3d size = spread.size();
    const int axis = size.x == Largest(size) ? 0 : size.y == Largest(size) ? 1 : 2;
    const int32_t half = count / 2;
    std::nth_element(begin, begin + half, begin + count, [&](int32_t a, int32_t b) {
      return std::pair(centres[a][axis], a) < std::pair(centres[b][axis], b);
    });
    nodes_[index] = {.first = static_cast<int32_t>(nodes_.size())};
    nodes_.push_back({.first = first, .count = half});
    nodes_.push_back({.first = first + half, .count = count - half});
  }

  for (const int32_t i : order) {
    triangles_.push_back(source[i].triangle);
    closed_.push_back(source[i].closed);
    has_inside_ = has_inside_ || source[i].closed;
  }
  for (auto node = nodes_.rbegin(); node != nodes_.rend() && !source.empty(); ++node) {
    for (int32_t i = 0; i < node->count; ++i) {
      node->bounds.Include(BoundsOf(triangles_[node->first + i]));
    }
    for (int32_t child = 0; child < 2 && node->count == 0; ++child) {
      node->bounds.Include(nodes_[node->first + child].bounds);
    }
  }
}

bool Mesh::Contains(const Vec3d& p) const {
  // A ray through an edge counts it twice, so three rays in unrelated directions vote.
  constexpr Vec3d kRays[] = {
      {0.9137, 0.3529, 0.2011}, {-0.2719, 0.8951, 0.3533}, {0.3313, -0.2237, -0.9161}};
  int votes = 0;
  for (const Vec3d& ray : kRays) {
    int winding = 0;
    bvh().Search([&](const Bounds& bounds) { return Bvh::Entry(bounds, p, ray, kFar); },
                 [&](int32_t i) {
                   if (!closed_[i] || triangles_[i].Crossing(p, ray) == kFar) return;
                   winding += Dot(triangles_[i].Normal(), ray) > 0 ? 1 : -1;
                 });
    votes += winding != 0 ? 1 : -1;
    if (Abs(votes) == 2) break;
  }
  return votes > 0;
}

}  // namespace spindrift
