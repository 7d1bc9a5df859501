#include "gpu/geometry/remesh.h"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_map.h>

#include "gpu/device/interrupt.h"
#include "gpu/geometry/sampled/surfaces.h"
#include "gpu/math/angle.h"

namespace spindrift {
namespace {

using Edge = std::pair<int32_t, int32_t>;

// The bits of precision with which a uniform surface's vertices are put on the primitive.
constexpr int kSurfaceBisections = 43;
// The limits on the cells along each side of a uniform surface.
constexpr double kMinUniformCells = 2;
constexpr double kMaxUniformCells = 1024;
// The limits on the segments in each quarter of a tessellated circle.
constexpr double kMinQuarterSegments = 4;
constexpr double kMaxQuarterSegments = 12;

void AddQuad(const Vec3d& a, const Vec3d& b, const Vec3d& c, const Vec3d& d,
             std::vector<Triangle>& triangles) {
  if (!(a == b)) triangles.push_back({a, b, c});
  if (!(c == d)) triangles.push_back({a, c, d});
}

// Makes a surface of revolution. `profile` runs from the bottom to the top, and its x is the
// radius.
std::vector<Triangle> Revolve(const std::vector<Vec3d>& profile, int segments) {
  const auto at = [&](size_t point, int segment) {
    const auto [sine, cosine] = SinCosDegrees(360.0 * (segment % segments) / segments);
    return Vec3d{profile[point].x * sine, profile[point].y, profile[point].x * cosine};
  };
  std::vector<Triangle> triangles;
  for (size_t point = 0; point + 1 < profile.size(); ++point) {
    for (int segment = 0; segment < segments; ++segment) {
      AddQuad(at(point, segment), at(point, segment + 1), at(point + 1, segment + 1),
              at(point + 1, segment), triangles);
    }
  }
  return triangles;
}

std::vector<Vec3d> CapsuleProfile(const Vec3d& half, int rings) {
  std::vector<Vec3d> profile;
  for (int ring = -rings; ring <= rings; ++ring) {
    const auto [sine, cosine] = SinCosDegrees(90.0 * ring / rings);
    if (ring <= 0) profile.push_back({half.x * cosine, half.x * sine - half.y, 0});
    if (ring > 0 || (ring == 0 && half.y > 0))
      profile.push_back({half.x * cosine, half.x * sine + half.y, 0});
  }
  return profile;
}

// Merges corners that are at the same position. sort_key_of(triangle, corner) orders the vertices,
// each by the least key among its corners. Faces are sorted by their vertex indices.
template <class SortKeyOf>
IndexedMesh Welded(const std::vector<Triangle>& triangles, const SortKeyOf& sort_key_of) {
  std::map<std::array<double, 3>, int64_t> sort_keys;
  const auto position_of = [&](size_t i, int corner) {
    const Vec3d& p = corner == 0 ? triangles[i].a : corner == 1 ? triangles[i].b : triangles[i].c;
    return std::array{p.x, p.y, p.z};
  };
  for (size_t i = 0; i < 3 * triangles.size(); ++i) {
    PollInterrupt();
    const int corner = static_cast<int>(i % 3);
    int64_t& sort_key = sort_keys.try_emplace(position_of(i / 3, corner), INT64_MAX).first->second;
    sort_key = Min<int64_t>(sort_key, sort_key_of(i / 3, corner));
  }
  std::vector<std::pair<int64_t, std::array<double, 3>>> order;
  order.reserve(sort_keys.size());
  for (const auto& [position, sort_key] : sort_keys) order.emplace_back(sort_key, position);
  std::sort(order.begin(), order.end());
  IndexedMesh mesh;
  for (const auto& [sort_key, position] : order) {
    PollInterrupt();
    sort_keys[position] = std::ssize(mesh.vertices);
    mesh.vertices.push_back({position[0], position[1], position[2]});
  }
  mesh.faces.resize(triangles.size());
  for (size_t i = 0; i < 3 * triangles.size(); ++i) {
    PollInterrupt();
    mesh.faces[i / 3][i % 3] =
        static_cast<int32_t>(sort_keys[position_of(i / 3, static_cast<int>(i % 3))]);
  }
  std::sort(mesh.faces.begin(), mesh.faces.end());
  return mesh;
}

IndexedMesh UniformSurface(const Primitive& primitive, const Vec3d& half, int cells) {
  // Bisects for the multiple of `ray` at which it leaves the primitive.
  const auto ray_exit = [&](const Vec3d& ray) {
    double inside = 0;
    for (int bit = 1; bit <= kSurfaceBisections; ++bit) {
      const double step = 1 / static_cast<double>(int64_t{1} << bit);
      inside += primitive.OutermostFace(ray * (inside + step)).distance <= 0 ? step : 0;
    }
    return inside;
  };
  return DisplacedMesh({half, ray_exit}, {.values = {0}}, 0, cells);
}

std::vector<Triangle> TessellateBox(const Bounds& box) {
  constexpr int kSides[6][4] = {{0, 4, 6, 2}, {1, 3, 7, 5}, {0, 1, 5, 4},
                                {2, 6, 7, 3}, {0, 2, 3, 1}, {4, 5, 7, 6}};
  std::vector<Triangle> triangles;
  for (const auto& [a, b, c, d] : kSides)
    AddQuad(box.Corner(a), box.Corner(b), box.Corner(c), box.Corner(d), triangles);
  return triangles;
}

}  // namespace

std::vector<Triangle> Tessellate(const Primitive& primitive, int segments) {
  const Vec3d half = primitive.half;
  switch (primitive.kind) {
    case Primitive::Kind::kCapsule:
      return Revolve(CapsuleProfile(half, segments / 4), segments);
    case Primitive::Kind::kCylinder:
      return Revolve({{0, -half.y, 0}, {half.x, -half.y, 0}, {half.x, half.y, 0}, {0, half.y, 0}},
                     segments);
    case Primitive::Kind::kCone:
      return Revolve({{0, -half.y, 0}, {half.x, -half.y, 0}, {0, half.y, 0}}, segments);
    case Primitive::Kind::kBox:
      return TessellateBox({-half, half});
    case Primitive::Kind::kHalfSpace:
      // It is unbounded, so it has no mesh.
      break;
  }
  return {};
}

IndexedMesh SurfaceOf(const Shape& shape, const Pose& pose, double size, bool is_uniform) {
  const Vec3d extent = shape.LocalBounds().size();
  const double cells_across =
      Largest({Length(pose.to_world.x) * extent.x, Length(pose.to_world.y) * extent.y,
               Length(pose.to_world.z) * extent.z}) /
      size;
  IndexedMesh mesh;
  if (const Mesh* source = shape.mesh()) {
    mesh = Welded(source->triangles(),
                  [&](size_t i, int corner) { return source->CornersOf(i)[corner]; });
  } else if (is_uniform) {
    mesh = UniformSurface(
        shape.primitive(), extent / 2,
        static_cast<int>(Clamp(cells_across + 0.99, kMinUniformCells, kMaxUniformCells)));
  } else {
    mesh = Welded(
        Tessellate(shape.primitive(), 4 * static_cast<int>(Clamp(cells_across, kMinQuarterSegments,
                                                                 kMaxQuarterSegments))),
        [](size_t i, int corner) { return static_cast<int64_t>(3 * i + corner); });
  }
  for (Vec3d& vertex : mesh.vertices) vertex = pose.to_world(vertex);
  if (Dot(pose.to_world.x, Cross(pose.to_world.y, pose.to_world.z)) < 0) {
    for (Face& face : mesh.faces) std::swap(face[1], face[2]);
  }
  return mesh;
}

IndexedMesh Subdivided(IndexedMesh mesh, double max_edge) {
  // The two faces of an edge share its midpoints, so no crack opens between them.
  absl::flat_hash_map<Edge, int32_t> midpoints;
  std::vector<Face> pending(mesh.faces.rbegin(), mesh.faces.rend());
  mesh.faces.clear();
  while (!pending.empty()) {
    PollInterrupt();
    Face face = pending.back();
    pending.pop_back();
    const auto side = [&](int i) {
      return Length(mesh.vertices[face[i]] - mesh.vertices[face[(i + 1) % 3]]);
    };
    const Vec3d sides = {side(0), side(1), side(2)};
    if (Largest(sides) <= max_edge) {
      mesh.faces.push_back(face);
      continue;
    }
    std::rotate(face.begin(),
                face.begin() + (sides.x == Largest(sides)   ? 0
                                : sides.y == Largest(sides) ? 1
                                                            : 2),
                face.end());
    const auto [found, is_new] =
        midpoints.try_emplace({Min(face[0], face[1]), Max(face[0], face[1])}, mesh.vertices.size());
    if (is_new) mesh.vertices.push_back((mesh.vertices[face[0]] + mesh.vertices[face[1]]) / 2);
    pending.push_back({found->second, face[1], face[2]});
    pending.push_back({face[0], found->second, face[2]});
  }
  return mesh;
}

double AreaOf(const IndexedMesh& mesh) {
  double area = 0;
  for (const Face& face : mesh.faces) area += Length(mesh.TriangleOf(face).Normal()) / 2;
  return area;
}

bool IsClosed(const IndexedMesh& mesh) {
  absl::flat_hash_map<Edge, int> balance;
  for (const Face& face : mesh.faces) {
    PollInterrupt();
    for (int i = 0; i < 3; ++i) {
      const int32_t next = face[(i + 1) % 3];
      balance[{Min(face[i], next), Max(face[i], next)}] += face[i] < next ? 1 : -1;
    }
  }
  return std::all_of(balance.begin(), balance.end(),
                     [](const auto& edge) { return edge.second == 0; });
}

}  // namespace spindrift
