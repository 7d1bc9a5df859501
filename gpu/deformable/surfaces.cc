#include "gpu/deformable/surfaces.h"

#include "gpu/deformable/structure_instances.h"
#include "gpu/math/angle.h"

namespace spindrift {
namespace {

int32_t AddVertex(ObjectSurface& surface, const Vec3d& place) {
  surface.vertices.push_back(Cast<float>(place));
  return static_cast<int32_t>(surface.vertices.size() - 1);
}

Polygon Renumbered(Polygon polygon, const std::vector<int32_t>& numbers) {
  for (int32_t& corner : polygon) corner = corner < 0 ? corner : numbers[corner];
  return polygon;
}

void AddFaces(const StructureInstance& piece, int64_t first_id, const std::vector<Vec3d>& places,
              ObjectSurface& surface) {
  std::vector<int32_t> numbers(Min(piece.structure->size(), piece.structure->first_hidden));
  for (int32_t i = 0; i < std::ssize(numbers); ++i) {
    if (!piece.is_alive[i]) continue;
    numbers[i] = AddVertex(surface, places[i]);
    surface.ids.push_back(first_id + i);
  }
  for (const Structure::Face& face : piece.structure->faces) {
    if (piece.Has(face)) surface.faces.push_back(Renumbered(face.corners, numbers));
  }
}

void AddSkin(const StructureInstance& piece, const std::vector<Vec3d>& places,
             ObjectSurface& surface) {
  const Structure& structure = *piece.structure;
  std::vector<int32_t> numbers(structure.skin.size(), -1);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const Structure::SkinPoint& point = structure.skin[i];
    if (!piece.is_alive[point.vertices[0]]) continue;
    // From the first, so that the weights' rounding does not grow with the distance from the
    // origin.
    const Vec3d& origin = places[point.vertices[0]];
    Vec3d place = origin;
    for (int n = 0; n < 4 && point.weights[n] > 0; ++n) {
      const int32_t vertex = point.vertices[n];
      const Affine axes = AxesOf(piece.clusters[structure.vertices[vertex].cluster].rotation);
      place += (places[vertex] - origin + axes.Linear(point.rest - structure.rest[vertex])) *
               point.weights[n];
    }
    numbers[i] = AddVertex(surface, place);
  }
  for (const Polygon& face : structure.skin_faces) {
    if (numbers[face[0]] >= 0) surface.faces.push_back(Renumbered(face, numbers));
  }
}

// A ring at each vertex, whose frame is carried along the strand.
void AddTubes(const StructureInstance& piece, const std::vector<Vec3d>& places,
              ObjectSurface& surface) {
  const Structure& structure = *piece.structure;
  const int sides = structure.size() > 5000 ? 3 : 6;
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
    return DirectionOr(places[link.b] - places[link.a], Axis(1));
  };
  bool is_open = false;
  for (size_t i = 0; i < structure.links.size(); ++i) {
    const Structure::Link& link = structure.links[i];
    if (!piece.Has(link)) continue;
    if (!is_open) add_ring(places[link.a], direction(link));
    is_open = i + 1 < structure.links.size() && structure.links[i + 1].a == link.b &&
              piece.Has(structure.links[i + 1]);
    add_ring(
        places[link.b],
        DirectionOr(direction(link) + direction(structure.links[is_open ? i + 1 : i]), Axis(1)));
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
  std::map<int64_t, std::vector<Vec3d>> places;
  for (int64_t i = 0; i < particles.count; ++i) {
    const Structure* structure = model.objects[particles.Get(model.core.object, i)].structure.get();
    if (structure == nullptr) continue;
    const int32_t vertex = particles.Get(model.solids.value().on_host.vertex, i);
    places.try_emplace(particles.Get(model.core.id, i) - vertex, structure->size())
        .first->second[vertex] = model.scale.ToMetres(particles.Get(model.core.position, i));
  }
  for (const auto& [first_id, piece] : StructureInstances(model, particles)) {
    ObjectSurface& surface = by_object[piece.object];
    if (!piece.clusters.empty()) {
      AddSkin(piece, places[first_id], surface);
    } else if (piece.structure->faces.empty()) {
      AddTubes(piece, places[first_id], surface);
    } else {
      AddFaces(piece, first_id, places[first_id], surface);
    }
  }
  std::vector<ObjectSurface> surfaces;
  surfaces.reserve(by_object.size());
  for (auto& [object, surface] : by_object) surfaces.push_back(std::move(surface));
  return surfaces;
}

}  // namespace spindrift
