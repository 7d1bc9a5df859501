// The kernels of marching cubes. Each sample owns the cube and the three edges that extend from it
// in +x, +y and +z, and so owns the vertices on those edges. Each vertex is made once, and is
// shared by the triangles of up to four cubes.
#pragma once

#include "gpu/surfacing/cube_table.h"
#include "gpu/surfacing/field_kernels.h"

namespace spindrift::surfacing {

using Sample = Vec3<int32_t>;

SD_INLINE Sample CornerOf(const Sample& cube, int corner) {
  return cube + Sample{corner & 1, corner >> 1 & 1, corner >> 2};
}

// The low byte is a cube's case, with a bit for each corner that is inside. The bits above it count
// the vertices that come before this cube's in its block.
struct CubeMark {
  uint32_t bits;

  SD_INLINE uint32_t inside() const { return bits & 255; }
  SD_INLINE bool Crosses(int axis) const { return ((bits ^ bits >> (1 << axis)) & 1) != 0; }
  // Returns the index in the block of the vertex on this axis's edge. An axis of 3 gives the index
  // of the next cube's first vertex.
  SD_INLINE int32_t VertexOn(int axis) const {
    auto index = static_cast<int32_t>(bits >> 8);
    for (int before = 0; before < axis; ++before) index += Crosses(before) ? 1 : 0;
    return index;
  }
};

struct SampledField {
  BlockGrid grid;
  In<float> values;

  // A sample's coordinates may equal the block's width, and then the sample is in the next block.
  SD_INLINE int32_t BlockAt(int32_t block, const Sample& at) const {
    const int32_t width = grid.width;
    const int offset = (at.x == width ? 1 : 0) + (at.y == width ? 3 : 0) + (at.z == width ? 9 : 0);
    return offset == 0 ? block : grid.Neighbor(block, kCentreNeighbor + offset);
  }
  SD_INLINE int32_t IndexIn(int32_t block, const Sample& at) const {
    const int32_t width = grid.width;
    return (block * width + (at.z == width ? 0 : at.z)) * grid.layer_stride +
           (at.y == width ? 0 : at.y) * width + (at.x == width ? 0 : at.x);
  }
  SD_INLINE float At(int32_t block, const Sample& at) const {
    const int32_t owner = BlockAt(block, at);
    return owner == kNoBlock ? 0 : grid.is_interior[owner] != 0 ? 1 : values[IndexIn(owner, at)];
  }
  // Returns a bit for each sample of a row along x, and for one sample beyond its end. A bit is set
  // if the sample is inside.
  SD_INLINE uint32_t Row(int32_t block, int32_t y, int32_t z) const {
    const Sample start = {0, y, z};
    const int32_t owner = BlockAt(block, start);
    uint32_t bits = At(block, {grid.width, y, z}) < kSurfaceLevel ? 0 : 1U << grid.width;
    if (owner == kNoBlock) return bits;
    if (grid.is_interior[owner] != 0) return bits | ((1U << grid.width) - 1);
    for (int32_t x = 0, first = IndexIn(owner, start); x < grid.width; ++x)
      bits |= static_cast<uint32_t>(values[first + x] >= kSurfaceLevel) << x;
    return bits;
  }

  // Calls visit(sample, its index in `values`) for each sample of a block.
  template <class Visit>
  SD_INLINE void ForEachIn(int32_t block, const Visit& visit) const {
    for (int32_t z = 0; z < grid.width; ++z) {
      for (int32_t y = 0, index = IndexIn(block, {0, 0, z}); y < grid.width; ++y) {
        for (int32_t x = 0; x < grid.width; ++x) visit(Sample{x, y, z}, index++);
      }
    }
  }
};

inline constexpr int32_t kHasOutside = 1, kHasInside = 2;

// Records whether each block has samples outside the surface, inside it, or both.
struct SummariseBlocks {
  SampledField field;
  Out<int32_t> summaries;

  SD_INLINE void operator()(int32_t block) const {
    if (field.grid.is_interior[block] != 0) return summaries.Set(block, kHasInside);
    int32_t summary = 0;
    field.ForEachIn(block, [&](const Sample& /*at*/, int32_t index) SD_LAMBDA {
      summary |= field.values[index] < kSurfaceLevel ? kHasOutside : kHasInside;
    });
    summaries.Set(block, summary);
  }
};

// Finds each cube's case, and counts each block's vertices and triangles. It writes no marks for a
// block that the surface does not pass through.
struct ClassifyCubes {
  SampledField field;
  In<int32_t> summaries;
  In<CubeCase> cases;
  Out<CubeMark> marks;
  Out<int64_t> vertex_counts, triangle_counts;

  SD_INLINE void operator()(int32_t block) const {
    int32_t summary = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const int32_t other = field.BlockAt(block, CornerOf({}, corner) * field.grid.width);
      summary |= other == kNoBlock ? kHasOutside : summaries[other];
    }
    int32_t vertices = 0, triangles = 0;
    if (summary == (kHasOutside | kHasInside)) {
      uint32_t rows[4] = {};
      field.ForEachIn(block, [&](const Sample& at, int32_t index) SD_LAMBDA {
        for (int up = 0; at.x == 0 && up < 2; ++up) {
          rows[2 * up] = at.y == 0 ? field.Row(block, 0, at.z + up) : rows[2 * up + 1];
          rows[2 * up + 1] = field.Row(block, at.y + 1, at.z + up);
        }
        CubeMark mark = {static_cast<uint32_t>(vertices) << 8};
        for (int row = 0; row < 4; ++row) mark.bits |= (rows[row] >> at.x & 3) << 2 * row;
        marks.Set(index, mark);
        vertices = mark.VertexOn(3);
        triangles += cases[mark.inside()].triangles;
      });
    }
    vertex_counts.Set(block, vertices);
    triangle_counts.Set(block, triangles);
  }
};

struct MakeVertices {
  // A vertex stays within this part of its edge. No two vertices then coincide, so a program that
  // welds them leaves the mesh manifold.
  static constexpr float kMinFraction = 0.01F, kMaxFraction = 0.99F;

  SampledField field;
  In<CubeMark> marks;
  In<int64_t> first_vertices;
  double voxel_metres;
  PointView vertices;
  // Each normal is set to the outward direction of the vertex's edge, as a fallback.
  Out<Vec3f> positions, normals;

  SD_INLINE void operator()(int32_t block) const {
    int64_t next = first_vertices[block];
    if (next == first_vertices[block + 1]) return;
    const Vec3d corner = Cast<double>(BlockOf(field.grid.keys[block]) * field.grid.width);
    field.ForEachIn(block, [&](const Sample& at, int32_t index) SD_LAMBDA {
      for (int axis = 0; axis < 3; ++axis) {
        if (!marks[index].Crosses(axis)) continue;
        const float from = field.values[index], to = field.At(block, CornerOf(at, 1 << axis));
        const float fraction =
            Clamp((kSurfaceLevel - from) / (to - from), kMinFraction, kMaxFraction);
        const Vec3f along = Cast<float>(Axis(axis));
        const Vec3f position = Cast<float>(at) + along * fraction;
        vertices.block.Set(next, block);
        vertices.position.Set(static_cast<int32_t>(next), position);
        positions.Set(next, Cast<float>((corner + Cast<double>(position)) * voxel_metres));
        normals.Set(next++, to < from ? along : Vec3f{} - along);
      }
    });
  }
};

struct MakeTriangles {
  SampledField field;
  In<CubeMark> marks;
  In<CubeCase> cases;
  In<int64_t> first_vertices, first_triangles;
  Out<int32_t> corners;

  SD_INLINE void operator()(int32_t block) const {
    if (first_triangles[block] == first_triangles[block + 1]) return;
    int64_t next = 3 * first_triangles[block];
    field.ForEachIn(block, [&](const Sample& at, int32_t index) SD_LAMBDA {
      const CubeCase& cube = cases[marks[index].inside()];
      for (int i = 0; i < 3 * cube.triangles; ++i) {
        const Sample lower = CornerOf(at, cube.edges[i] / 4);
        const int32_t owner = field.BlockAt(block, lower);
        corners.Set(next++, static_cast<int32_t>(first_vertices[owner]) +
                                marks[field.IndexIn(owner, lower)].VertexOn(cube.edges[i] % 4));
      }
    });
  }
};

}  // namespace spindrift::surfacing
