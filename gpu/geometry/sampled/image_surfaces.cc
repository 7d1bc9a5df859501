// Meshes of height fields and depth images. Each is a grid of points that is closed into a slab.
#include <algorithm>

#include "gpu/device/interrupt.h"
#include "gpu/geometry/sampled/surfaces.h"

namespace spindrift {
namespace {

// A height field's base lies below its lowest point by its longer side over this number.
constexpr double kBaseDepthDivisor = 100;

// A grid of points. Seen from the front, rows go down and columns go to the right.
struct Lattice {
  int32_t rows, columns;

  int32_t At(int32_t row, int32_t column) const { return row * columns + column; }
  int32_t count() const { return rows * columns; }

  // The two triangles of the cell that has this point at its top left, facing the front.
  std::array<Face, 2> Cell(int32_t row, int32_t column) const {
    const int32_t corner = At(row, column);
    return {{{corner, corner + columns, corner + 1},
             {corner + 1, corner + columns, corner + columns + 1}}};
  }
};

Lattice LatticeOver(const SampleArray& image, int detail) {
  const int64_t longer = Max(image.size[0], image.size[1]);
  const auto downsampled = [&](int64_t pixels) {
    return static_cast<int32_t>(
        Max<int64_t>(2, Min(pixels, (pixels * detail + longer - 1) / longer)));
  };
  return {downsampled(image.size[0]), downsampled(image.size[1])};
}

// Adds the quad that joins an edge of the front to the same edge of the back. The edge runs from
// `from` to `to` in its front face.
void AddSide(int32_t from, int32_t to, int32_t back_from, int32_t back_to, IndexedMesh& mesh) {
  mesh.faces.push_back({to, from, back_from});
  mesh.faces.push_back({to, back_from, back_to});
}

}  // namespace

IndexedMesh HeightFieldMesh(const SampleArray& heights, const Bounds& box, int detail) {
  const Lattice lattice = LatticeOver(heights, detail);
  IndexedMesh mesh{.is_watertight = true};
  double base = box.min.y;
  for (int32_t row = 0; row < lattice.rows; ++row) {
    PollInterrupt();
    for (int32_t column = 0; column < lattice.columns; ++column) {
      const double down = row / (lattice.rows - 1.0);
      const double across = column / (lattice.columns - 1.0);
      const double value = heights.Bilinear(down * static_cast<double>(heights.size[0] - 1),
                                            across * static_cast<double>(heights.size[1] - 1));
      mesh.vertices.push_back(box.min + Times(box.size(), {across, value, down}));
      base = Min(base, mesh.vertices.back().y);
      if (row == 0 || column == 0) continue;
      for (const Face& face : lattice.Cell(row - 1, column - 1)) mesh.faces.push_back(face);
    }
  }
  base -= Max(box.size().x, box.size().z) / kBaseDepthDivisor;

  const int32_t corners[] = {0, lattice.At(lattice.rows - 1, 0), lattice.count() - 1,
                             lattice.columns - 1};
  const int32_t strides[] = {lattice.columns, 1, -lattice.columns, -1};
  const auto add_foot = [&](int32_t vertex) {
    mesh.vertices.push_back({mesh.vertices[vertex].x, base, mesh.vertices[vertex].z});
    return static_cast<int32_t>(mesh.vertices.size() - 1);
  };
  int32_t feet[4];
  for (int side = 0; side < 4; ++side) {
    int32_t foot = feet[side] = add_foot(corners[side]);
    for (int32_t at = corners[side]; at != corners[(side + 1) % 4]; at += strides[side], ++foot) {
      AddSide(at, at + strides[side], foot, add_foot(at + strides[side]), mesh);
    }
  }
  mesh.faces.push_back({feet[0], feet[2], feet[1]});
  mesh.faces.push_back({feet[0], feet[3], feet[2]});
  return mesh;
}

IndexedMesh DepthImageMesh(const SampleArray& depths, const DepthView& view) {
  const Lattice lattice = LatticeOver(depths, view.detail);
  const auto height = static_cast<double>(depths.size[0]);
  const auto width = static_cast<double>(depths.size[1]);
  IndexedMesh mesh{.vertices = std::vector<Vec3d>(2 * lattice.count()), .is_watertight = true};
  // Each point's depth, or zero where the camera saw nothing. Pixels are point-sampled, because
  // interpolation would join objects that are apart.
  std::vector<double> point_depths(lattice.count());
  for (int32_t i = 0; i < lattice.count(); ++i) {
    PollInterrupt();
    const int64_t row = i / lattice.columns * (depths.size[0] - 1) / (lattice.rows - 1);
    const int64_t column = i % lattice.columns * (depths.size[1] - 1) / (lattice.columns - 1);
    const double depth = depths.At(row, column) * view.scale;
    point_depths[i] = depth > 0 && depth < view.far ? depth : 0;
    const Vec3d ray = {(2 * static_cast<double>(column) + 1 - width) / height * view.tan_half_fov,
                       (height - 2 * static_cast<double>(row) - 1) / height * view.tan_half_fov,
                       -1};
    mesh.vertices[i] = view.to_world(ray * point_depths[i]);
    mesh.vertices[lattice.count() + i] = view.to_world(ray * (point_depths[i] + view.thickness));
  }

  const auto is_kept = [&](int32_t row, int32_t column, int half) {
    if (row < 0 || column < 0 || row + 1 >= lattice.rows || column + 1 >= lattice.columns)
      return false;
    const Face face = lattice.Cell(row, column)[half];
    const Vec3d depth = {point_depths[face[0]], point_depths[face[1]], point_depths[face[2]]};
    return Smallest(depth) > 0 &&
           Largest(depth) - Smallest(depth) <= Max(view.thickness, view.edge * Smallest(depth));
  };
  // For each of a cell's two triangles and each of its edges, the row and column offsets of the
  // cell whose other triangle lies across that edge.
  constexpr int kAcross[2][3][2] = {{{0, -1}, {0, 0}, {-1, 0}}, {{0, 0}, {1, 0}, {0, 1}}};
  const int32_t back = lattice.count();
  for (int32_t i = 0; i < 2 * lattice.count(); ++i) {
    PollInterrupt();
    const int32_t row = i / 2 / lattice.columns;
    const int32_t column = i / 2 % lattice.columns;
    const int half = i % 2;
    if (!is_kept(row, column, half)) continue;
    const Face face = lattice.Cell(row, column)[half];
    mesh.faces.push_back(face);
    mesh.faces.push_back({face[0] + back, face[2] + back, face[1] + back});
    for (int edge = 0; edge < 3; ++edge) {
      if (is_kept(row + kAcross[half][edge][0], column + kAcross[half][edge][1], 1 - half))
        continue;
      const int32_t to = face[(edge + 1) % 3];
      AddSide(face[edge], to, face[edge] + back, to + back, mesh);
    }
  }
  return mesh;
}

}  // namespace spindrift
