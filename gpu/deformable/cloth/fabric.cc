#include "gpu/deformable/cloth/fabric.h"

#include <absl/container/flat_hash_map.h>

#include "gpu/device/interrupt.h"
#include "gpu/model/tuning/deformable.h"

namespace spindrift {
namespace {

// Sums over the faces that are adjacent to an edge.
struct EdgeSums {
  int faces = 0;
  double area = 0;
  double cotangents = 0;
};

// Builds one part of cloth from its vertices and faces.
class ClothBuilder {
 public:
  ClothBuilder(Structure& structure, const FabricSettings& fabric)
      : structure_(structure),
        fabric_(fabric),
        first_vertex_(structure.size()),
        first_link_(static_cast<int32_t>(structure.links.size())) {}

  void AddVertex(const Vec3d& position) {
    structure_.AddVertex(position, 0, fabric_.spacing / 2);
    areas_.push_back(0);
    tear_bit_counts_.push_back(0);
  }

  // The corners are indices within the part. A face with four must be a parallelogram, and gets a
  // link along each diagonal.
  void AddFace(Polygon corners) {
    PollInterrupt();
    const int sides = corners[3] == kNoCorner ? 3 : 4;
    for (int i = 0; i < sides; ++i) corners[i] += first_vertex_;
    const auto at = [&](int i) { return structure_.rest[corners[i % sides]]; };
    const double area = Length(Cross(at(1) - at(0), at(2) - at(0))) / (sides == 3 ? 2 : 1);
    Structure::Face face{corners};
    for (int i = 0; i < sides; ++i) {
      areas_[corners[i] - first_vertex_] += area / sides;
      face.links[i] = LinkBetween(corners[i], corners[(i + 1) % sides]);
      EdgeSums& sums = edge_sums_[face.links[i] - first_link_];
      ++sums.faces;
      sums.area += sides == 3 ? area : area / 2;
      const Vec3d a = at(i) - at(i + 2);
      const Vec3d b = at(i + 1) - at(i + 2);
      sums.cotangents +=
          sides == 3 ? Clamp(Dot(a, b) / (2 * area), -kMaxClothCotangent, kMaxClothCotangent)
                     : area / Dot(a - b, a - b);
    }
    for (int i = 0; sides == 4 && i < 2; ++i) {
      structure_.links.push_back({corners[i], corners[i + 2], fabric_.shear,
                                  static_cast<int32_t>(structure_.faces.size())});
      edge_sums_.emplace_back();
    }
    structure_.faces.push_back(face);
  }

  void Finish() {
    std::vector<std::vector<int32_t>> rings(areas_.size());
    for (int32_t i = first_link_; i < std::ssize(structure_.links); ++i) {
      Structure::Link& link = structure_.links[i];
      if (link.face != Structure::kNoFace) continue;
      // Van Gelder's (1998) edge stiffness, which gives a regular mesh the membrane's own modulus.
      const double length = structure_.LengthOf(link);
      link.stiffness = fabric_.stretch * Min(edge_sums_[i - first_link_].area / (length * length),
                                             kMaxClothEdgeWeight);
      for (const int32_t end : {link.a, link.b}) rings[end - first_vertex_].push_back(i);
    }
    const double square = fabric_.spacing * fabric_.spacing;
    for (int32_t i = 0; i < std::ssize(areas_); ++i) {
      PollInterrupt();
      Vertex& vertex = structure_.vertices[first_vertex_ + i];
      vertex.area = static_cast<float>(areas_[i]);
      vertex.mass =
          static_cast<float>(fabric_.density * Max(areas_[i], kMinClothVertexArea * square));
      vertex.area_fraction =
          static_cast<float>(Clamp(areas_[i] / square, kMinClothVertexArea, 1.0));
      AddBend(i, rings[i]);
    }
    ++structure_.parts;
  }

 private:
  int32_t LinkBetween(int32_t a, int32_t b) {
    const auto [found, is_new] =
        links_.try_emplace({Min(a, b), Max(a, b)}, structure_.links.size());
    if (!is_new) return found->second;
    // The tear bit goes to the end that has used fewer of its bits.
    if (tear_bit_counts_[a - first_vertex_] > tear_bit_counts_[b - first_vertex_]) std::swap(a, b);
    structure_.links.push_back(
        {a, b, 0, Structure::kNoFace, tear_bit_counts_[a - first_vertex_]++});
    edge_sums_.emplace_back();
    return found->second;
  }

  // An interior vertex bends by the cotangent Laplacian, and a boundary vertex bends along the
  // boundary as a strand does. A vertex on a non-manifold edge gets no bend, and so is a free
  // hinge.
  void AddBend(int32_t i, const std::vector<int32_t>& ring) {
    Structure::Bend interior{first_vertex_ + i, fabric_.bending / areas_[i]};
    Structure::Bend boundary{first_vertex_ + i, 0};
    double span = 0;
    for (const int32_t link : ring) {
      const EdgeSums& sums = edge_sums_[link - first_link_];
      if (sums.faces > 2) return;
      interior.links.emplace_back(link, sums.cotangents / 2);
      if (sums.faces == 2) continue;
      const double length = structure_.LengthOf(structure_.links[link]);
      boundary.links.emplace_back(link, 1 / length);
      span += length / 2;
    }
    if (boundary.links.empty()) return structure_.AddBend(std::move(interior));
    boundary.stiffness = fabric_.bending * areas_[i] / (span * span);
    if (boundary.links.size() == 2) structure_.AddBend(std::move(boundary));
  }

  Structure& structure_;
  const FabricSettings& fabric_;
  int32_t first_vertex_, first_link_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, int32_t> links_;
  std::vector<EdgeSums> edge_sums_;
  std::vector<double> areas_;
  std::vector<int32_t> tear_bit_counts_;
};

}  // namespace

void AddSheet(Structure& structure, const FabricSettings& fabric, const Vec3d& origin,
              const Vec3d& u, const Vec3d& v) {
  const auto columns = static_cast<int32_t>(SegmentCount(Length(u), fabric.spacing));
  const auto rows = static_cast<int32_t>(SegmentCount(Length(v), fabric.spacing));
  ClothBuilder builder(structure, fabric);
  for (int32_t row = 0; row <= rows; ++row) {
    for (int32_t column = 0; column <= columns; ++column) {
      builder.AddVertex(origin + u * column / columns + v * row / rows);
      const int32_t corner = row * (columns + 1) + column;
      if (row > 0 && column > 0)
        builder.AddFace({corner - columns - 2, corner - columns - 1, corner, corner - 1});
    }
  }
  builder.Finish();
}

void AddCloth(Structure& structure, const FabricSettings& fabric, const IndexedMesh& mesh) {
  ClothBuilder builder(structure, fabric);
  for (const Vec3d& vertex : mesh.vertices) builder.AddVertex(vertex);
  for (const auto& [a, b, c] : mesh.faces) builder.AddFace({a, b, c, kNoCorner});
  builder.Finish();
}

void AddStrand(Structure& structure, const FabricSettings& fabric, const Vec3d& from,
               const Vec3d& to) {
  const auto segments = static_cast<int32_t>(SegmentCount(Length(to - from), fabric.spacing));
  const double span = Length(to - from) / segments;
  for (int32_t i = 0; i <= segments; ++i) {
    const double length = i == 0 || i == segments ? span / 2 : span;
    const int32_t vertex = structure.AddVertex(Mix(from, to, static_cast<double>(i) / segments),
                                               fabric.density * length, fabric.spacing / 2);
    structure.vertices[vertex].area = static_cast<float>(fabric.thickness * length);
    if (i == 0) continue;
    const auto link = static_cast<int32_t>(structure.links.size());
    structure.links.push_back({vertex - 1, vertex, fabric.stretch / span, Structure::kNoFace, 0});
    if (i > 1)
      structure.AddBend(
          {vertex - 1, fabric.bending / span, {{link - 1, 1 / span}, {link, 1 / span}}});
  }
}

}  // namespace spindrift
