#include "gpu/deformable/cloth/weave.h"

#include <absl/container/flat_hash_map.h>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// What the triangles beside an edge say of it.
struct Seam {
  int faces = 0;
  double area = 0;
  double cotangents = 0;
};

// One part of cloth, while it is being made.
class Loom {
 public:
  Loom(Structure& structure, const Weave& weave)
      : structure_(structure),
        weave_(weave),
        first_vertex_(structure.size()),
        first_link_(static_cast<int32_t>(structure.links.size())) {}

  void AddVertex(const Vec3d& place) {
    structure_.AddVertex(place, 0, weave_.spacing / 2);
    areas_.push_back(0);
    bits_.push_back(0);
  }

  // The corners count within the part. A quad is a parallelogram, and gets both diagonals.
  void AddFace(Polygon corners) {
    PollInterrupt();
    const int sides = corners[3] < 0 ? 3 : 4;
    for (int i = 0; i < sides; ++i) corners[i] += first_vertex_;
    const auto at = [&](int i) { return structure_.rest[corners[i % sides]]; };
    const double area = Length(Cross(at(1) - at(0), at(2) - at(0))) / (sides == 3 ? 2 : 1);
    Structure::Face face{corners};
    for (int i = 0; i < sides; ++i) {
      areas_[corners[i] - first_vertex_] += area / sides;
      face.links[i] = LinkBetween(corners[i], corners[(i + 1) % sides]);
      Seam& seam = seams_[face.links[i] - first_link_];
      ++seam.faces;
      seam.area += sides == 3 ? area : area / 2;
      const Vec3d a = at(i) - at(i + 2);
      const Vec3d b = at(i + 1) - at(i + 2);
      seam.cotangents +=
          sides == 3 ? Clamp(Dot(a, b) / (2 * area), -10.0, 10.0) : area / Dot(a - b, a - b);
    }
    for (int i = 0; sides == 4 && i < 2; ++i) {
      structure_.links.push_back({corners[i], corners[i + 2], weave_.shear,
                                  static_cast<int32_t>(structure_.faces.size())});
      seams_.emplace_back();
    }
    structure_.faces.push_back(face);
  }

  void Finish() {
    std::vector<std::vector<int32_t>> rings(areas_.size());
    for (int32_t i = first_link_; i < std::ssize(structure_.links); ++i) {
      Structure::Link& link = structure_.links[i];
      if (link.face >= 0) continue;
      // Van Gelder's 1998 stiffness, which gives an even mesh the membrane's own modulus.
      const double length = structure_.LengthOf(link);
      link.stiffness = weave_.stretch * Min(seams_[i - first_link_].area / (length * length), 10.0);
      for (const int32_t end : {link.a, link.b}) rings[end - first_vertex_].push_back(i);
    }
    const double square = weave_.spacing * weave_.spacing;
    for (int32_t i = 0; i < std::ssize(areas_); ++i) {
      PollInterrupt();
      Vertex& vertex = structure_.vertices[first_vertex_ + i];
      vertex.area = static_cast<float>(areas_[i]);
      vertex.mass = static_cast<float>(weave_.density * Max(areas_[i], 1e-6 * square));
      vertex.patch = static_cast<float>(Clamp(areas_[i] / square, 1e-6, 1.0));
      AddBend(i, rings[i]);
    }
    ++structure_.parts;
  }

 private:
  int32_t LinkBetween(int32_t a, int32_t b) {
    const auto [found, is_new] =
        links_.try_emplace({Min(a, b), Max(a, b)}, structure_.links.size());
    if (!is_new) return found->second;
    if (bits_[a - first_vertex_] > bits_[b - first_vertex_]) std::swap(a, b);
    structure_.links.push_back({a, b, 0, -1, bits_[a - first_vertex_]++});
    seams_.emplace_back();
    return found->second;
  }

  // Within the cloth, by the cotangent Laplacian. A hem bends as a strand does, and a vertex where
  // more than two sheets meet is a hinge.
  void AddBend(int32_t i, const std::vector<int32_t>& ring) {
    Structure::Bend inner{first_vertex_ + i, weave_.bending / areas_[i]};
    Structure::Bend hem{first_vertex_ + i, 0};
    double span = 0;
    for (const int32_t link : ring) {
      const Seam& seam = seams_[link - first_link_];
      if (seam.faces > 2) return;
      inner.links.emplace_back(link, seam.cotangents / 2);
      if (seam.faces == 2) continue;
      const double length = structure_.LengthOf(structure_.links[link]);
      hem.links.emplace_back(link, 1 / length);
      span += length / 2;
    }
    if (hem.links.empty()) return structure_.AddBend(std::move(inner));
    hem.stiffness = weave_.bending * areas_[i] / (span * span);
    if (hem.links.size() == 2) structure_.AddBend(std::move(hem));
  }

  Structure& structure_;
  const Weave& weave_;
  int32_t first_vertex_, first_link_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, int32_t> links_;
  std::vector<Seam> seams_;
  std::vector<double> areas_;
  std::vector<int32_t> bits_;
};

}  // namespace

void AddSheet(Structure& structure, const Weave& weave, const Vec3d& origin, const Vec3d& u,
              const Vec3d& v) {
  const auto columns = static_cast<int32_t>(SpansOf(Length(u), weave.spacing));
  const auto rows = static_cast<int32_t>(SpansOf(Length(v), weave.spacing));
  Loom loom(structure, weave);
  for (int32_t row = 0; row <= rows; ++row) {
    for (int32_t column = 0; column <= columns; ++column) {
      loom.AddVertex(origin + u * column / columns + v * row / rows);
      const int32_t corner = row * (columns + 1) + column;
      if (row > 0 && column > 0)
        loom.AddFace({corner - columns - 2, corner - columns - 1, corner, corner - 1});
    }
  }
  loom.Finish();
}

void AddCloth(Structure& structure, const Weave& weave, const IndexedMesh& mesh) {
  Loom loom(structure, weave);
  for (const Vec3d& vertex : mesh.vertices) loom.AddVertex(vertex);
  for (const auto& [a, b, c] : mesh.faces) loom.AddFace({a, b, c, -1});
  loom.Finish();
}

void AddStrand(Structure& structure, const Weave& weave, const Vec3d& from, const Vec3d& to) {
  const auto spans = static_cast<int32_t>(SpansOf(Length(to - from), weave.spacing));
  const double span = Length(to - from) / spans;
  for (int32_t i = 0; i <= spans; ++i) {
    const double length = i == 0 || i == spans ? span / 2 : span;
    const int32_t vertex = structure.AddVertex(Mix(from, to, static_cast<double>(i) / spans),
                                               weave.density * length, weave.spacing / 2);
    structure.vertices[vertex].area = static_cast<float>(weave.thickness * length);
    if (i == 0) continue;
    const auto link = static_cast<int32_t>(structure.links.size());
    structure.links.push_back({vertex - 1, vertex, weave.stretch / span, -1, 0});
    if (i > 1)
      structure.AddBend(
          {vertex - 1, weave.bending / span, {{link - 1, 1 / span}, {link, 1 / span}}});
  }
}

}  // namespace spindrift
