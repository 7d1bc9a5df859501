#include "gpu/deformable/soft_body/voxelise.h"

#include <algorithm>
#include <map>

#include "gpu/device/interrupt.h"
#include "gpu/geometry/remesh.h"

namespace spindrift {
namespace {

using Cell = std::array<int32_t, 3>;
// From the lattice to the structure's vertices.
using Cells = std::map<Cell, int32_t>;

// The distance field's gradient.
Vec3d FacingAt(const Blank& blank, const Vec3d& point, double step) {
  const auto slope = [&](int axis) {
    return (blank.shape.SignedClearance(blank.scaled, point + Axis(axis) * step) -
            blank.shape.SignedClearance(blank.scaled, point - Axis(axis) * step)) /
           (2 * step);
  };
  const Vec3d gradient = {slope(0), slope(1), slope(2)};
  return Length(gradient) > 0.9 ? DirectionOr(gradient, {}) : gradient;
}

Cells Fill(Structure& structure, const Voxels& voxels, const Blank& blank) {
  const double spacing = voxels.spacing;
  const Vec3d size = blank.bounds.size() / spacing;
  const Vec3<int32_t> counts = Cast<int32_t>(Max(size + Vec3d{0.5, 0.5, 0.5}, {1, 1, 1}));
  // Centred, so that a symmetrical solid is balanced.
  const Vec3d first =
      blank.bounds.centre() - (Cast<double>(counts) - Vec3d{1, 1, 1}) * (spacing / 2);
  Cells cells;
  for (int32_t z = 0; z < counts.z; ++z) {
    for (int32_t y = 0; y < counts.y; ++y) {
      for (int32_t x = 0; x < counts.x; ++x) {
        PollInterrupt();
        const Vec3d point = first + Cast<double>(Vec3<int32_t>{x, y, z}) * spacing;
        const double depth = -blank.shape.SignedClearance(blank.scaled, point);
        if (depth <= 1e-6 * spacing) continue;
        cells[{x, y, z}] = structure.AddVertex(blank.placement(point),
                                               voxels.density * spacing * spacing * spacing,
                                               Min(depth, 1.5 * spacing));
        structure.vertices.back().arm =
            Cast<float>(blank.placement.Linear(point - blank.bounds.centre()));
        if (depth < 2.5 * spacing)
          structure.vertices.back().facing =
              Cast<float>(blank.placement.Linear(FacingAt(blank, point, spacing / 4)));
      }
    }
  }
  return cells;
}

// Σ r ⊗ r about the mean, for particles of unit mass that are cubes of `spacing`. Its offset is the
// mean.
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

void AddRigidCluster(Structure& structure, const Voxels& voxels, int32_t first) {
  const auto number = static_cast<int32_t>(structure.clusters.size());
  std::vector<int32_t>& members = structure.clusters.emplace_back().members;
  for (int32_t i = first; i < structure.size(); ++i) members.push_back(i);
  const Affine moment = SecondMoment(structure, members, voxels.spacing);
  const double trace = moment.x.x + moment.y.y + moment.z.z;
  const Affine inverse_inertia =
      Affine{Axis(0) * trace - moment.x, Axis(1) * trace - moment.y, Axis(2) * trace - moment.z}
          .Inverse();
  for (const int32_t i : members) {
    double turning = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const Vec3d arm = Cross(Axis(axis), structure.rest[i] - moment.offset);
      turning += Dot(arm, inverse_inertia.Linear(arm));
    }
    // Two directions turn the body, and the worse takes about two thirds of their sum.
    Vertex& vertex = structure.vertices[i];
    vertex.leverage = static_cast<float>(
        (1 / static_cast<double>(members.size()) + turning * 2 / 3) / vertex.mass);
    vertex.cluster = number;
  }
}

// Cubes of the lattice that share their faces.
void AddSoftClusters(Structure& structure, const Voxels& voxels, const Cells& cells) {
  const int32_t k = voxels.cluster;
  // A cube's mass has this variance along each axis, and that sets the frequency which gives the
  // modulus.
  const double variance = (k * k + 2) * voxels.spacing * voxels.spacing / 12;
  std::map<Cell, int32_t> numbers;
  for (const auto& [cell, vertex] : cells) {
    PollInterrupt();
    const auto [found, is_new] =
        numbers.try_emplace({cell[0] / k, cell[1] / k, cell[2] / k}, structure.clusters.size());
    if (is_new) structure.clusters.push_back({{}, voxels.stiffness / (voxels.density * variance)});
    structure.clusters[found->second].members.push_back(vertex);
    structure.vertices[vertex].cluster = found->second;
  }
  for (const auto& [cell, vertex] : cells) {
    PollInterrupt();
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

// To the four nearest particles, by the inverse square of their distance.
Structure::SkinPoint Bind(const Structure& structure, const Cells& cells, const Blank& blank,
                          double spacing, const Vec3d& point) {
  const auto& [some_cell, some_vertex] = *cells.begin();
  const Vec3d steps = blank.placement.Transposed(point - structure.rest[some_vertex]) / spacing;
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
    return 1 / (near[i].first * near[i].first + spacing * spacing / 16);
  };
  for (int i = 0; i < 4; ++i) {
    bound.vertices[i] = near[i].second;
    bound.weights[i] =
        static_cast<float>(weight(i) / (weight(0) + weight(1) + weight(2) + weight(3)));
  }
  return bound;
}

}  // namespace

Blank::Blank(const Shape& shape, double time, bool is_planar) : shape(shape) {
  Shape unturned = shape;
  Motion motion = shape.motion();
  const Affine rotation = Rotation(motion.degrees.At(time));
  motion.degrees = motion.translation = Motion{}.degrees;
  unturned.set_motion(motion);
  scaled = unturned.PoseAt(time);
  placement = rotation;
  placement.offset = shape.PoseAt(time).to_world.offset - rotation.Linear(scaled.to_world.offset);
  bounds = shape.TightBounds(scaled);
  if (!is_planar) return;
  // Drawn out along z about its middle, so that only its outline is near any particle.
  const Affine drawn = {Axis(0), Axis(1), Axis(2) * 1e3, Axis(2) * (-1e3 * bounds.centre().z)};
  scaled.to_world = drawn.After(scaled.to_world);
  scaled.to_local = scaled.to_world.Inverse();
  bounds.min.z = bounds.max.z = placement.offset.z = 0;
}

double Blank::Thickness() const {
  double deepest = 0;
  for (int i = 0; i < 512; ++i)
    deepest = Max(deepest, -shape.SignedClearance(
                               scaled, bounds.min + Times(bounds.size(), EvenFraction(i))));
  if (shape.mesh() == nullptr) return 2 * deepest;
  // The samples can miss a shell, whose thickness is twice its volume over its area.
  const IndexedMesh mesh = SurfaceOf(shape, scaled, 1, false);
  double volume = 0;
  for (const Face& face : mesh.faces)
    volume += Dot(mesh.TriangleOf(face).Normal(), mesh.vertices[face[0]] - bounds.centre()) / 6;
  return Max(2 * deepest, 2 * Abs(volume) / AreaOf(mesh));
}

void AddBody(Structure& structure, const Voxels& voxels, const Blank& blank, const Pose& world) {
  const int32_t first = structure.size();
  const Cells cells = Fill(structure, voxels, blank);
  if (cells.empty()) return;
  const bool is_rigid = voxels.stiffness == 0;
  is_rigid ? AddRigidCluster(structure, voxels, first) : AddSoftClusters(structure, voxels, cells);

  IndexedMesh skin = SurfaceOf(blank.shape, world, voxels.spacing, false);
  if (!is_rigid) skin = Subdivided(std::move(skin), 2 * voxels.spacing);
  const auto base = static_cast<int32_t>(structure.skin.size());
  for (const Vec3d& point : skin.vertices) {
    PollInterrupt();
    structure.skin.push_back(is_rigid
                                 ? Structure::SkinPoint{point, {first, first, first, first}, {1}}
                                 : Bind(structure, cells, blank, voxels.spacing, point));
  }
  for (const auto& [a, b, c] : skin.faces)
    structure.skin_faces.push_back({base + a, base + b, base + c, -1});
  ++structure.parts;
}

}  // namespace spindrift
