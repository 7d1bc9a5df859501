#include "gpu/deformable/soft_body/voxelise.h"

#include <algorithm>
#include <map>

#include "gpu/device/interrupt.h"
#include "gpu/geometry/remesh.h"
#include "gpu/model/tuning/deformable.h"

namespace spindrift {
namespace {

using Cell = std::array<int32_t, 3>;
// Maps cells of the lattice to the structure's vertices.
using Cells = std::map<Cell, int32_t>;

// The gradient of the signed distance, by central differences; see Vertex::normal.
Vec3d NormalAt(const UnrotatedSolid& solid, const Vec3d& point, double step) {
  const auto slope = [&](int axis) {
    return (solid.shape.SignedClearance(solid.scaled, point + Axis(axis) * step) -
            solid.shape.SignedClearance(solid.scaled, point - Axis(axis) * step)) /
           (2 * step);
  };
  const Vec3d gradient = {slope(0), slope(1), slope(2)};
  return Length(gradient) > kMinUnitGradient ? DirectionOr(gradient, {}) : gradient;
}

Cells FillLattice(Structure& structure, const ShapeMatchSettings& settings,
                  const UnrotatedSolid& solid) {
  const double spacing = settings.spacing;
  const Vec3d size = solid.bounds.size() / spacing;
  const Vec3<int32_t> counts = Cast<int32_t>(Max(size + Vec3d{0.5, 0.5, 0.5}, {1, 1, 1}));
  // The lattice is centred, so that a symmetrical solid gets symmetrical particles.
  const Vec3d first =
      solid.bounds.centre() - (Cast<double>(counts) - Vec3d{1, 1, 1}) * (spacing / 2);
  Cells cells;
  for (int32_t z = 0; z < counts.z; ++z) {
    for (int32_t y = 0; y < counts.y; ++y) {
      for (int32_t x = 0; x < counts.x; ++x) {
        PollInterrupt();
        const Vec3d point = first + Cast<double>(Vec3<int32_t>{x, y, z}) * spacing;
        const double depth = -solid.shape.SignedClearance(solid.scaled, point);
        if (depth <= 1e-6 * spacing) continue;
        cells[{x, y, z}] = structure.AddVertex(solid.placement(point),
                                               settings.density * spacing * spacing * spacing,
                                               Min(depth, kMaxVertexDepth * spacing));
        structure.vertices.back().arm =
            Cast<float>(solid.placement.Linear(point - solid.bounds.centre()));
        if (depth < kMaxNormalDepth * spacing)
          structure.vertices.back().normal =
              Cast<float>(solid.placement.Linear(NormalAt(solid, point, spacing / 4)));
      }
    }
  }
  return cells;
}

// Returns Σ r ⊗ r about the centroid, for particles of unit mass that are cubes of side `spacing`.
// The result's `offset` is the centroid.
Affine SecondMoment(const Structure& structure, const std::vector<int32_t>& members,
                    double spacing) {
  const auto count = static_cast<double>(members.size());
  const double own = count * spacing * spacing / 12;
  Affine moment = {Axis(0) * own, Axis(1) * own, Axis(2) * own};
  for (const int32_t i : members) moment.offset += structure.rest[i] / count;
  for (const int32_t i : members) {
    const Vec3d r = structure.rest[i] - moment.offset;
    moment = {moment.x + r * r.x, moment.y + r * r.y, moment.z + r * r.z, moment.offset};
  }
  return moment;
}

void AddRigidCluster(Structure& structure, const ShapeMatchSettings& settings, int32_t first) {
  const auto number = static_cast<int32_t>(structure.clusters.size());
  std::vector<int32_t>& members = structure.clusters.emplace_back().members;
  for (int32_t i = first; i < structure.size(); ++i) members.push_back(i);
  const Affine moment = SecondMoment(structure, members, settings.spacing);
  const double trace = moment.x.x + moment.y.y + moment.z.z;
  const Affine inverse_inertia =
      Affine{Axis(0) * trace - moment.x, Axis(1) * trace - moment.y, Axis(2) * trace - moment.z}
          .Inverse();
  for (const int32_t i : members) {
    double rotational = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const Vec3d arm = Cross(Axis(axis), structure.rest[i] - moment.offset);
      rotational += Dot(arm, inverse_inertia.Linear(arm));
    }
    // A force in either of two directions causes rotation, and the worse direction accounts for
    // about two thirds of the sum.
    Vertex& vertex = structure.vertices[i];
    vertex.point_inverse_mass = static_cast<float>(
        (1 / static_cast<double>(members.size()) + rotational * 2 / 3) / vertex.mass);
    vertex.cluster = number;
  }
}

// The clusters are cubes of the lattice. Neighbouring cubes overlap by the layer of particles on
// their common face, which joins them.
void AddSoftClusters(Structure& structure, const ShapeMatchSettings& settings, const Cells& cells) {
  const int32_t k = settings.cluster;
  // A cube's mass has this variance along each axis. It converts the elastic modulus to the
  // cluster's squared frequency.
  const double variance = (k * k + 2) * settings.spacing * settings.spacing / 12;
  std::map<Cell, int32_t> numbers;
  for (const auto& [cell, vertex] : cells) {
    PollInterrupt();
    const auto [found, is_new] =
        numbers.try_emplace({cell[0] / k, cell[1] / k, cell[2] / k}, structure.clusters.size());
    if (is_new)
      structure.clusters.push_back({{}, settings.stiffness / (settings.density * variance)});
    structure.clusters[found->second].members.push_back(vertex);
    structure.vertices[vertex].cluster = found->second;
  }
  for (const auto& [cell, vertex] : cells) {
    PollInterrupt();
    // A particle on a cube's lower faces also joins the cubes beyond them. No cube has the index
    // -1.
    for (int sides = 1; sides < 8; ++sides) {
      Cell before;
      for (int axis = 0; axis < 3; ++axis)
        before[axis] = (sides >> axis & 1) == 0 ? cell[axis] / k
                       : cell[axis] % k == 0    ? cell[axis] / k - 1
                                                : -1;
      if (const auto found = numbers.find(before); found != numbers.end())
        structure.clusters[found->second].members.push_back(vertex);
    }
  }
}

// Skins a point to its four nearest particles, weighted by the inverse square of their distance. It
// searches the 5³ cells around the point, and every cell if those are empty.
Structure::SkinPoint BindSkinPoint(const Structure& structure, const Cells& cells,
                                   const UnrotatedSolid& solid, double spacing,
                                   const Vec3d& point) {
  const auto& [some_cell, some_vertex] = *cells.begin();
  const Vec3d steps = solid.placement.Transposed(point - structure.rest[some_vertex]) / spacing;
  std::vector<std::pair<double, int32_t>> near;
  const auto consider = [&](int32_t vertex) {
    near.emplace_back(Length(structure.rest[vertex] - point), vertex);
  };
  for (int n = 0; n < 125; ++n) {
    const auto along = [&](int axis, int offset) {
      return some_cell[axis] + static_cast<int32_t>(RoundToInt(steps[axis])) + offset - 2;
    };
    if (const auto found = cells.find({along(0, n % 5), along(1, n / 5 % 5), along(2, n / 25)});
        found != cells.end())
      consider(found->second);
  }
  if (near.empty()) {
    for (const auto& [cell, vertex] : cells) consider(vertex);
  }
  std::sort(near.begin(), near.end());
  near.resize(4, near.back());
  Structure::SkinPoint bound{point};
  const auto weight = [&](int i) {
    return 1 / (near[i].first * near[i].first + spacing * spacing * kSkinWeightSoftening);
  };
  for (int i = 0; i < 4; ++i) {
    bound.vertices[i] = near[i].second;
    bound.weights[i] =
        static_cast<float>(weight(i) / (weight(0) + weight(1) + weight(2) + weight(3)));
  }
  return bound;
}

}  // namespace

UnrotatedSolid::UnrotatedSolid(const Shape& shape, double time, bool is_planar) : shape(shape) {
  Shape unrotated = shape;
  Motion motion = shape.motion();
  const Affine rotation = Rotation(motion.degrees.At(time));
  motion.degrees = motion.translation = Motion{}.degrees;
  unrotated.set_motion(motion);
  scaled = unrotated.PoseAt(time);
  placement = rotation;
  placement.offset = shape.PoseAt(time).to_world.offset - rotation.Linear(scaled.to_world.offset);
  bounds = shape.TightBounds(scaled);
  if (!is_planar) return;
  // In a planar scene the solid is stretched along z about its middle, so that the nearest surface
  // to any particle is its outline.
  const Affine stretch = {Axis(0), Axis(1), Axis(2) * 1e3, Axis(2) * (-1e3 * bounds.centre().z)};
  scaled.to_world = stretch.After(scaled.to_world);
  scaled.to_local = scaled.to_world.Inverse();
  bounds.min.z = bounds.max.z = placement.offset.z = 0;
}

double UnrotatedSolid::Thickness() const {
  double deepest = 0;
  for (int i = 0; i < kThicknessSamples; ++i)
    deepest = Max(deepest, -shape.SignedClearance(
                               scaled, bounds.min + Times(bounds.size(), LowDiscrepancyPoint(i))));
  if (shape.mesh() == nullptr) return 2 * deepest;
  // The samples can miss a thin shell, whose thickness is twice its volume over its area.
  const IndexedMesh mesh = SurfaceOf(shape, scaled, 1, false);
  double volume = 0;
  for (const Face& face : mesh.faces)
    volume += Dot(mesh.TriangleOf(face).Normal(), mesh.vertices[face[0]] - bounds.centre()) / 6;
  return Max(2 * deepest, 2 * Abs(volume) / AreaOf(mesh));
}

void AddShapeMatchedBody(Structure& structure, const ShapeMatchSettings& settings,
                         const UnrotatedSolid& solid, const Pose& world) {
  const int32_t first = structure.size();
  const Cells cells = FillLattice(structure, settings, solid);
  if (cells.empty()) return;
  const bool is_rigid = settings.stiffness == 0;
  is_rigid ? AddRigidCluster(structure, settings, first)
           : AddSoftClusters(structure, settings, cells);

  IndexedMesh skin = SurfaceOf(solid.shape, world, settings.spacing, false);
  if (!is_rigid) skin = Subdivided(std::move(skin), kMaxSkinEdge * settings.spacing);
  const auto base = static_cast<int32_t>(structure.skin.size());
  for (const Vec3d& point : skin.vertices) {
    PollInterrupt();
    structure.skin.push_back(is_rigid
                                 ? Structure::SkinPoint{point, {first, first, first, first}, {1}}
                                 : BindSkinPoint(structure, cells, solid, settings.spacing, point));
  }
  for (const auto& [a, b, c] : skin.faces)
    structure.skin_faces.push_back({base + a, base + b, base + c, kNoCorner});
  ++structure.parts;
}

}  // namespace spindrift
