// Triangulates by ear clipping, in the coordinate plane that is most nearly parallel to the face.
#include "client/mesh/triangulate.h"

#include <algorithm>
#include <cmath>

namespace spindrift::client {
namespace {

struct Corner {
  double u, v;
  uint32_t vertex;
  size_t previous, next;
};

// Returns twice the triangle's signed area, which is positive if a, b and c run anticlockwise.
double SignedArea(const Corner& a, const Corner& b, const Corner& c) {
  return (b.u - a.u) * (c.v - a.v) - (b.v - a.v) * (c.u - a.u);
}

bool Coincide(const Corner& a, const Corner& b) { return a.u == b.u && a.v == b.v; }

// Projects the face to a linked ring of corners that runs anticlockwise.
std::vector<Corner> Flatten(std::span<const Point> vertices, std::span<const uint32_t> face) {
  const size_t count = face.size();
  // This is Newell's method for a polygon's normal.
  Point normal = {};
  for (size_t i = 0; i < count; ++i) {
    const Point& a = vertices[face[i]];
    const Point& b = vertices[face[(i + 1) % count]];
    for (size_t axis = 0; axis < 3; ++axis) {
      const size_t u = (axis + 1) % 3;
      const size_t v = (axis + 2) % 3;
      normal[axis] += (a[u] - b[u]) * (a[v] + b[v] - 2 * vertices[face[0]][v]);
    }
  }
  const size_t axis =
      std::ranges::max_element(normal, {}, [](double x) { return std::abs(x); }) - normal.begin();
  std::vector<Corner> ring(count);
  for (size_t i = 0; i < count; ++i) {
    const Point& p = vertices[face[i]];
    ring[i] = {normal[axis] < 0 ? -p[(axis + 1) % 3] : p[(axis + 1) % 3], p[(axis + 2) % 3],
               face[i], (i + count - 1) % count, (i + 1) % count};
  }
  return ring;
}

// `reflex_corners` are those that were not convex at the start. No other corner can lie in an ear.
bool IsEar(const std::vector<Corner>& ring, const std::vector<size_t>& reflex_corners,
           const Corner& b) {
  const Corner& a = ring[b.previous];
  const Corner& c = ring[b.next];
  // The tip of a doubled edge has no area, so it is always safe to clip.
  if (Coincide(a, c) || Coincide(a, b)) return true;
  return SignedArea(a, b, c) > 0 && std::ranges::none_of(reflex_corners, [&](size_t index) {
           const Corner& p = ring[index];
           return ring[p.next].previous == index && !Coincide(p, a) && !Coincide(p, b) &&
                  !Coincide(p, c) && SignedArea(a, b, p) >= 0 && SignedArea(b, c, p) >= 0 &&
                  SignedArea(c, a, p) >= 0;
         });
}

}  // namespace

void Triangulate(std::span<const Point> vertices, std::span<const uint32_t> face,
                 std::vector<uint32_t>& triangles) {
  if (face.size() <= 3) {
    if (face.size() == 3) triangles.insert(triangles.end(), face.begin(), face.end());
    return;
  }
  std::vector<Corner> ring = Flatten(vertices, face);
  std::vector<size_t> reflex_corners;
  for (size_t i = 0; i < ring.size(); ++i) {
    if (SignedArea(ring[ring[i].previous], ring[i], ring[ring[i].next]) <= 0)
      reflex_corners.push_back(i);
  }
  // A face that intersects itself or has no area left runs out of ears. The rest of it is then
  // clipped in order.
  bool out_of_ears = false;
  for (size_t at = 1, left = ring.size(), misses = 0; left >= 3;) {
    const Corner corner = ring[at];
    at = corner.next;
    if (!out_of_ears && !IsEar(ring, reflex_corners, corner)) {
      out_of_ears = ++misses >= left;
      continue;
    }
    triangles.insert(triangles.end(),
                     {ring[corner.previous].vertex, corner.vertex, ring[corner.next].vertex});
    ring[corner.previous].next = corner.next;
    ring[corner.next].previous = corner.previous;
    // Skipping a corner gives compact triangles instead of a fan of slivers.
    at = ring[at].next;
    --left;
    misses = 0;
  }
}

}  // namespace spindrift::client
