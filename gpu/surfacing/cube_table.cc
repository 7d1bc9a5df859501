// The marching cubes table is computed here instead of being listed. The contour on each face of
// the cube depends only on that face's corners, so the adjacent cube draws the same contour. The
// contours join into loops. Each loop is triangulated with no diagonal that lies in a face of the
// cube, because the adjacent cube could use that diagonal too, and the mesh would not be manifold.
#include "gpu/surfacing/cube_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <span>

namespace spindrift::surfacing {
namespace {

using Edges = std::vector<int>;

int EdgeBetween(int a, int b) {
  return (a & b) * 4 + std::countr_zero(static_cast<unsigned>(a ^ b));
}

bool ShareFace(int a, int b) {
  const int free_axes = 1 << a % 4 | 1 << b % 4;
  return (~(a / 4 ^ b / 4) & ~free_axes & 7) != 0;
}

// Maps each edge that the surface crosses to the next edge of its loop. On an ambiguous face, whose
// inside corners are diagonally opposite, those corners are connected, which keeps thin sheets
// whole.
std::map<int, int> Contours(int inside) {
  std::map<int, int> next;
  for (int face = 0; face < 6; ++face) {
    const int base = face / 3 << face % 3;
    const int u = 1 << (face + 1 + (1 - face / 3)) % 3, v = 1 << (face + 1 + face / 3) % 3;
    // The face's corners, anticlockwise as seen from outside the cube.
    const std::array corners = {base, base | u, base | u | v, base | v};
    const auto is_inside = [&](int i) { return (inside >> corners[i % 4] & 1) != 0; };
    const auto edge_after = [&](int i) {
      return EdgeBetween(corners[i % 4], corners[(i + 1) % 4]);
    };
    for (int leaves = 0; leaves < 4; ++leaves) {
      if (!is_inside(leaves) || is_inside(leaves + 1)) continue;
      int enters = leaves + 1;
      while (!is_inside(enters + 1)) ++enters;
      next[edge_after(enters)] = edge_after(leaves);
    }
  }
  return next;
}

// Appends a triangulation of the loop. Returns false if there is none without a diagonal in a face.
bool Triangulate(std::span<const int> loop, Edges& triangles) {
  if (loop.size() < 3) return true;
  const size_t before = triangles.size();
  for (size_t tip = 1; tip + 1 < loop.size(); ++tip) {
    if ((tip > 1 && ShareFace(loop.front(), loop[tip])) ||
        (tip + 2 < loop.size() && ShareFace(loop[tip], loop.back())))
      continue;
    triangles.insert(triangles.end(), {loop.front(), loop[tip], loop.back()});
    if (Triangulate(loop.first(tip + 1), triangles) && Triangulate(loop.subspan(tip), triangles))
      return true;
    triangles.resize(before);
  }
  return false;
}

CubeCase CaseOf(int inside) {
  Edges triangles;
  for (std::map<int, int> next = Contours(inside); !next.empty();) {
    Edges loop;
    for (int edge = next.begin()->first; next.contains(edge); edge = next.extract(edge).mapped())
      loop.push_back(edge);
    if (!Triangulate(loop, triangles) || triangles.size() > size_t{3} * CubeCase::kMaxTriangles)
      std::abort();
  }
  CubeCase cube = {static_cast<uint8_t>(triangles.size() / 3), {}};
  std::ranges::copy(triangles, cube.edges);
  return cube;
}

}  // namespace

const std::vector<CubeCase>& CubeCases() {
  static const std::vector<CubeCase> cases = [] {
    std::vector<CubeCase> all(256);
    for (int inside = 0; inside < 256; ++inside) all[inside] = CaseOf(inside);
    return all;
  }();
  return cases;
}

}  // namespace spindrift::surfacing
