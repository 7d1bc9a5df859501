#include "gpu/geometry/shells.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// Cracks narrower than this fraction of the mesh's size are welded shut.
constexpr double kCrackTolerance = 1e-6;
// A face is degenerate if the sine of the angle at its first corner is no more than this.
constexpr double kDegenerateSine = 1e-12;

// A mesh under repair.
struct Soup {
  const std::vector<Vec3d>& vertices;
  std::vector<Face> faces;
  std::vector<FaceOrigin> origins;
};

struct EdgeUse {
  int32_t low, high, face;
  // This is +1 if the face runs along the edge from `low` to `high`, and -1 if it runs the other
  // way.
  int32_t direction;
};

// Calls visit(uses) once for each edge, with its uses in the order of their faces.
template <class Visit>
void ForEachEdge(const std::vector<Face>& faces, const Visit& visit) {
  std::vector<EdgeUse> uses;
  uses.reserve(faces.size() * 3);
  for (int32_t face = 0; face < std::ssize(faces); ++face) {
    for (int corner = 0; corner < 3; ++corner) {
      const int32_t from = faces[face][corner];
      const int32_t to = faces[face][(corner + 1) % 3];
      uses.push_back({Min(from, to), Max(from, to), face, from < to ? 1 : -1});
    }
  }
  std::ranges::sort(uses, {}, [](const EdgeUse& use) {
    if (use.face % 4096 == 0) PollInterrupt();
    return std::tuple(use.low, use.high, use.face);
  });
  for (size_t begin = 0, end = 0; begin < uses.size(); begin = end) {
    PollInterrupt();
    while (end < uses.size() && uses[end].low == uses[begin].low &&
           uses[end].high == uses[begin].high) {
      ++end;
    }
    visit(std::span<const EdgeUse>(&uses[begin], end - begin));
  }
}

void Renumber(const std::vector<int32_t>& new_indices, Soup& mesh) {
  size_t kept = 0;
  for (size_t i = 0; i < mesh.faces.size(); ++i) {
    const Face f = {new_indices[mesh.faces[i][0]], new_indices[mesh.faces[i][1]],
                    new_indices[mesh.faces[i][2]]};
    if (f[0] == f[1] || f[1] == f[2] || f[2] == f[0]) continue;
    mesh.faces[kept] = f;
    mesh.origins[kept++] = mesh.origins[i];
  }
  mesh.faces.resize(kept);
  mesh.origins.resize(kept);
}

void WeldEqualVertices(Soup& mesh) {
  absl::flat_hash_map<std::tuple<double, double, double>, int32_t> first_vertex_at;
  std::vector<int32_t> new_indices;
  for (const Vec3d& p : mesh.vertices) {
    PollInterrupt();
    const auto index = static_cast<int32_t>(new_indices.size());
    new_indices.push_back(first_vertex_at.try_emplace({p.x, p.y, p.z}, index).first->second);
  }
  Renumber(new_indices, mesh);
}

// Only vertices on a boundary edge are merged, so fine detail in a watertight mesh is left alone.
void WeldCracks(Soup& mesh) {
  std::vector<bool> on_crack(mesh.vertices.size());
  Bounds bounds;
  ForEachEdge(mesh.faces, [&](std::span<const EdgeUse> uses) {
    bounds.Include(mesh.vertices[uses[0].low]);
    bounds.Include(mesh.vertices[uses[0].high]);
    if (uses.size() == 1) on_crack[uses[0].low] = on_crack[uses[0].high] = true;
  });
  const double tolerance = Largest(bounds.size()) * kCrackTolerance;
  absl::flat_hash_map<std::tuple<int64_t, int64_t, int64_t>, int32_t> vertex_in_cell;
  std::vector<int32_t> new_indices(mesh.vertices.size());
  std::iota(new_indices.begin(), new_indices.end(), 0);
  for (int32_t vertex = 0; vertex < std::ssize(new_indices); ++vertex) {
    PollInterrupt();
    if (!on_crack[vertex]) continue;
    const auto cell = Cast<int64_t>((mesh.vertices[vertex] - bounds.min) / tolerance);
    for (int side = 0; side < 27 && new_indices[vertex] == vertex; ++side) {
      const auto kept = vertex_in_cell.find(
          {cell.x + side % 3 - 1, cell.y + side / 3 % 3 - 1, cell.z + side / 9 - 1});
      if (kept != vertex_in_cell.end() &&
          Length(mesh.vertices[kept->second] - mesh.vertices[vertex]) <= tolerance) {
        new_indices[vertex] = kept->second;
      }
    }
    if (new_indices[vertex] == vertex) vertex_in_cell.try_emplace({cell.x, cell.y, cell.z}, vertex);
  }
  Renumber(new_indices, mesh);
}

// Gives each shell a consistent winding, and returns the shell of each face. A shell is a set of
// faces that are connected by manifold edges, which are those with exactly two faces.
std::vector<int32_t> WindShells(Soup& mesh) {
  std::vector<Face>& faces = mesh.faces;
  constexpr int32_t kNoFace = -1;
  constexpr int32_t kNoShell = -1;
  // The face across a manifold edge, and whether its winding disagrees.
  struct Neighbor {
    int32_t face = kNoFace;
    bool opposed = false;
  };
  std::vector<std::array<Neighbor, 3>> neighbors(faces.size());
  ForEachEdge(faces, [&](std::span<const EdgeUse> uses) {
    if (uses.size() != 2) return;
    for (int i = 0; i < 2; ++i) {
      *std::ranges::find(neighbors[uses[i].face], kNoFace, &Neighbor::face) = {
          uses[1 - i].face, uses[0].direction == uses[1].direction};
    }
  });

  std::vector<int32_t> shells(faces.size(), kNoShell);
  std::vector<bool> flipped(faces.size());
  std::vector<int32_t> members;
  for (int32_t seed = 0; seed < std::ssize(faces); ++seed) {
    if (shells[seed] != kNoShell) continue;
    shells[seed] = seed;
    members = {seed};
    size_t flips = 0;
    for (size_t next = 0; next < members.size(); ++next) {
      PollInterrupt();
      const int32_t face = members[next];
      flips += flipped[face] ? 1 : 0;
      for (const Neighbor& neighbor : neighbors[face]) {
        if (neighbor.face == kNoFace || shells[neighbor.face] != kNoShell) continue;
        shells[neighbor.face] = seed;
        flipped[neighbor.face] = flipped[face] != neighbor.opposed;
        members.push_back(neighbor.face);
      }
    }
    const bool seed_was_wrong = 2 * flips > members.size();
    for (const int32_t face : members) {
      mesh.origins[face].flipped = flipped[face] != seed_was_wrong;
      if (mesh.origins[face].flipped) std::swap(faces[face][1], faces[face][2]);
    }
  }
  return shells;
}

// A shell is closed if it uses each of its edges equally often in both directions. Solids that
// share a face split into open shells, which count as closed if they are closed when taken
// together.
std::vector<bool> ClosedShells(const std::vector<Face>& faces, const std::vector<int32_t>& shells) {
  std::vector<bool> closed(faces.size(), true);
  bool closed_together = true;
  std::vector<int32_t> balances(faces.size());
  ForEachEdge(faces, [&](std::span<const EdgeUse> uses) {
    int32_t total = 0;
    for (const EdgeUse& use : uses) {
      balances[shells[use.face]] += use.direction;
      total += use.direction;
    }
    for (const EdgeUse& use : uses) {
      if (std::exchange(balances[shells[use.face]], 0) != 0) closed[shells[use.face]] = false;
    }
    closed_together = closed_together && total == 0;
  });
  if (closed_together) closed.assign(faces.size(), true);
  return closed;
}

}  // namespace

std::vector<ShellTriangle> FindShells(const IndexedMesh& source) {
  Soup mesh{source.vertices, source.faces};
  for (int32_t face = 0; face < std::ssize(mesh.faces); ++face)
    mesh.origins.push_back({face, false});
  std::vector<int32_t> shells;
  std::vector<bool> closed;
  if (!source.is_watertight) {
    WeldEqualVertices(mesh);
    WeldCracks(mesh);
    shells = WindShells(mesh);
    closed = ClosedShells(mesh.faces, shells);
  }
  std::vector<ShellTriangle> triangles;
  triangles.reserve(mesh.faces.size());
  for (size_t i = 0; i < mesh.faces.size(); ++i) {
    PollInterrupt();
    const Triangle t = source.TriangleOf(mesh.faces[i]);
    // A face with collinear corners connects its neighbours, but has no normal to collide with.
    if (Length(t.Normal()) > kDegenerateSine * Length(t.b - t.a) * Length(t.c - t.a)) {
      triangles.push_back({t, source.is_watertight || closed[shells[i]], mesh.origins[i]});
    }
  }
  return triangles;
}

}  // namespace spindrift
