#include "gpu/geometry/shells.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// A mesh under repair.
struct Soup {
  const std::vector<Vec3d>& vertices;
  std::vector<Face> faces;
  std::vector<FaceOrigin> origins;
};

struct EdgeUse {
  int32_t low, high, face;
  // +1 where the face runs from `low` to `high`, else -1.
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

void Renumber(const std::vector<int32_t>& numbers, Soup& mesh) {
  size_t kept = 0;
  for (size_t i = 0; i < mesh.faces.size(); ++i) {
    const Face f = {numbers[mesh.faces[i][0]], numbers[mesh.faces[i][1]],
                    numbers[mesh.faces[i][2]]};
    if (f[0] == f[1] || f[1] == f[2] || f[2] == f[0]) continue;
    mesh.faces[kept] = f;
    mesh.origins[kept++] = mesh.origins[i];
  }
  mesh.faces.resize(kept);
  mesh.origins.resize(kept);
}

void WeldEqualVertices(Soup& mesh) {
  absl::flat_hash_map<std::tuple<double, double, double>, int32_t> first_at;
  std::vector<int32_t> numbers;
  for (const Vec3d& p : mesh.vertices) {
    PollInterrupt();
    const auto number = static_cast<int32_t>(numbers.size());
    numbers.push_back(first_at.try_emplace({p.x, p.y, p.z}, number).first->second);
  }
  Renumber(numbers, mesh);
}

// Only vertices on an open edge move, so fine detail in a sound mesh is left alone.
void WeldCracks(Soup& mesh) {
  std::vector<bool> on_crack(mesh.vertices.size());
  Bounds bounds;
  ForEachEdge(mesh.faces, [&](std::span<const EdgeUse> uses) {
    bounds.Include(mesh.vertices[uses[0].low]);
    bounds.Include(mesh.vertices[uses[0].high]);
    if (uses.size() == 1) on_crack[uses[0].low] = on_crack[uses[0].high] = true;
  });
  const double tolerance = Largest(bounds.size()) * 1e-6;
  absl::flat_hash_map<std::tuple<int64_t, int64_t, int64_t>, int32_t> kept_in;
  std::vector<int32_t> numbers(mesh.vertices.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  for (int32_t vertex = 0; vertex < std::ssize(numbers); ++vertex) {
    PollInterrupt();
    if (!on_crack[vertex]) continue;
    const auto cell = Cast<int64_t>((mesh.vertices[vertex] - bounds.min) / tolerance);
    for (int side = 0; side < 27 && numbers[vertex] == vertex; ++side) {
      const auto kept =
          kept_in.find({cell.x + side % 3 - 1, cell.y + side / 3 % 3 - 1, cell.z + side / 9 - 1});
      if (kept != kept_in.end() &&
          Length(mesh.vertices[kept->second] - mesh.vertices[vertex]) <= tolerance) {
        numbers[vertex] = kept->second;
      }
    }
    if (numbers[vertex] == vertex) kept_in.try_emplace({cell.x, cell.y, cell.z}, vertex);
  }
  Renumber(numbers, mesh);
}

// A shell is a set of faces joined by edges that have exactly two. Returns each face's shell.
std::vector<int32_t> WindShells(Soup& mesh) {
  std::vector<Face>& faces = mesh.faces;
  struct Joint {
    int32_t face = -1;
    bool opposed = false;
  };
  std::vector<std::array<Joint, 3>> joints(faces.size());
  ForEachEdge(faces, [&](std::span<const EdgeUse> uses) {
    if (uses.size() != 2) return;
    for (int i = 0; i < 2; ++i) {
      *std::ranges::find(joints[uses[i].face], -1, &Joint::face) = {
          uses[1 - i].face, uses[0].direction == uses[1].direction};
    }
  });

  std::vector<int32_t> shells(faces.size(), -1);
  std::vector<bool> flipped(faces.size());
  std::vector<int32_t> members;
  for (int32_t seed = 0; seed < std::ssize(faces); ++seed) {
    if (shells[seed] >= 0) continue;
    shells[seed] = seed;
    members = {seed};
    size_t flips = 0;
    for (size_t next = 0; next < members.size(); ++next) {
      PollInterrupt();
      const int32_t face = members[next];
      flips += flipped[face] ? 1 : 0;
      for (const Joint& joint : joints[face]) {
        if (joint.face < 0 || shells[joint.face] >= 0) continue;
        shells[joint.face] = seed;
        flipped[joint.face] = flipped[face] != joint.opposed;
        members.push_back(joint.face);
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

// A shell is closed when it uses each of its edges equally often in both directions. Solids that
// share a face fall into open shells that are only closed together.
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
  if (!source.is_sound) {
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
    // A face whose corners are in line joins its neighbours but has no normal to collide with.
    if (Length(t.Normal()) > 1e-12 * Length(t.b - t.a) * Length(t.c - t.a)) {
      triangles.push_back({t, source.is_sound || closed[shells[i]], mesh.origins[i]});
    }
  }
  return triangles;
}

}  // namespace spindrift
