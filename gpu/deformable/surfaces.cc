#include "gpu/deformable/surfaces.h"

#include "gpu/deformable/structure_instances.h"
#include "gpu/math/angle.h"
#include "gpu/model/tuning/deformable.h"

namespace spindrift {
namespace {

int32_t AddVertex(ObjectSurface& surface, const Vec3d& position) {
  surface.vertices.push_back(Cast<float>(position));
  return static_cast<int32_t>(surface.vertices.size() - 1);
}

Polygon Renumbered(Polygon polygon, const std::vector<int32_t>& indices) {
  for (int32_t& corner : polygon) corner = corner == kNoCorner ? corner : indices[corner];
  return polygon;
}

void AddFaces(const StructureInstance& instance, int64_t first_id,
              const std::vector<Vec3d>& positions, ObjectSurface& surface) {
  std::vector<int32_t> indices(Min(instance.structure->size(), instance.structure->first_hidden));
  for (int32_t i = 0; i < std::ssize(indices); ++i) {
    if (!instance.is_alive[i]) continue;
    indices[i] = AddVertex(surface, positions[i]);
    surface.ids.push_back(first_id + i);
  }
  for (const Structure::Face& face : instance.structure->faces) {
    if (instance.Has(face)) surface.faces.push_back(Renumbered(face.corners, indices));
  }
}

// Linear blend skinning: each point follows its particles' positions and their clusters' rotations.
void AddSkin(const StructureInstance& instance, const std::vector<Vec3d>& positions,
             ObjectSurface& surface) {
  const Structure& structure = *instance.structure;
  std::vector<int32_t> indices(structure.skin.size(), kNoCorner);
  for (size_t i = 0; i < indices.size(); ++i) {
    const Structure::SkinPoint& point = structure.skin[i];
    if (!instance.is_alive[point.vertices[0]]) continue;
    // The sum is taken relative to the first particle, so that the weights' rounding error does not
    // grow with the distance from the world's origin.
    const Vec3d& origin = positions[point.vertices[0]];
    Vec3d position = origin;
    for (int n = 0; n < 4 && point.weights[n] > 0; ++n) {
      const int32_t vertex = point.vertices[n];
      const Affine axes = AxesOf(instance.clusters[structure.vertices[vertex].cluster].rotation);
      position += (positions[vertex] - origin + axes.Linear(point.rest - structure.rest[vertex])) *
                  point.weights[n];
    }
    indices[i] = AddVertex(surface, position);
  }
  for (const Polygon& face : structure.skin_faces) {
    if (indices[face[0]] != kNoCorner) surface.faces.push_back(Renumbered(face, indices));
  }
}

// Draws each strand as a tube with a ring at each vertex. The rings' frame is carried along the
// strand by parallel transport, so that the tube does not twist.
void AddTubes(const StructureInstance& instance, const std::vector<Vec3d>& positions,
              ObjectSurface& surface) {
  const Structure& structure = *instance.structure;
  const int sides = structure.size() > kMaxFineTubeVertices ? kCoarseTubeSides : kFineTubeSides;
  Vec3d across = Axis(0);
  const auto add_ring = [&](const Vec3d& centre, const Vec3d& along) {
    across = DirectionOr(across - along * Dot(across, along),
                         DirectionOr(Cross(along, Axis(1)), Axis(2)));
    for (int side = 0; side < sides; ++side) {
      const auto [sine, cosine] = SinCosDegrees(360.0 * side / sides);
      AddVertex(surface, centre + (across * cosine + Cross(along, across) * sine) *
                                      (structure.thickness / 2));
    }
  };
  const auto direction = [&](const Structure::Link& link) {
    return DirectionOr(positions[link.b] - positions[link.a], Axis(1));
  };
  bool tube_continues = false;
  for (size_t i = 0; i < structure.links.size(); ++i) {
    const Structure::Link& link = structure.links[i];
    if (!instance.Has(link)) continue;
    if (!tube_continues) add_ring(positions[link.a], direction(link));
    tube_continues = i + 1 < structure.links.size() && structure.links[i + 1].a == link.b &&
                     instance.Has(structure.links[i + 1]);
    add_ring(positions[link.b],
             DirectionOr(direction(link) + direction(structure.links[tube_continues ? i + 1 : i]),
                         Axis(1)));
    const auto ring = static_cast<int32_t>(surface.vertices.size()) - sides;
    for (int side = 0; side < sides; ++side) {
      const int next = (side + 1) % sides;
      surface.faces.push_back({ring - sides + side, ring - sides + next, ring + next, ring + side});
    }
  }
}

}  // namespace

std::vector<ObjectSurface> SurfacesOf(const Model& model, const HostParticles& particles) {
  std::map<int32_t, ObjectSurface> by_object;
  for (int32_t i = 0; i < std::ssize(model.objects); ++i) {
    if (model.objects[i].structure) by_object[i].object = i;
  }
  if (by_object.empty()) return {};
  std::map<int64_t, std::vector<Vec3d>> positions;
  for (int64_t i = 0; i < particles.count; ++i) {
    const Structure* structure = model.objects[particles.Get(model.core.object, i)].structure.get();
    if (structure == nullptr) continue;
    const int32_t vertex = particles.Get(model.solids.value().on_host.vertex, i);
    positions.try_emplace(particles.Get(model.core.id, i) - vertex, structure->size())
        .first->second[vertex] = model.scale.ToMetres(particles.Get(model.core.position, i));
  }
  for (const auto& [first_id, instance] : StructureInstances(model, particles)) {
    ObjectSurface& surface = by_object[instance.object];
    if (!instance.clusters.empty()) {
      AddSkin(instance, positions[first_id], surface);
    } else if (instance.structure->faces.empty()) {
      AddTubes(instance, positions[first_id], surface);
    } else {
      AddFaces(instance, first_id, positions[first_id], surface);
    }
  }
  std::vector<ObjectSurface> surfaces;
  surfaces.reserve(by_object.size());
  for (auto& [object, surface] : by_object) surfaces.push_back(std::move(surface));
  return surfaces;
}

}  // namespace spindrift
