// The particles of all structures, in the structures' own order. Constraints are projected on this
// view.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/math/vec2.h"
#include "gpu/model/material.h"
#include "gpu/model/tuning/deformable.h"
#include "gpu/particles/position.h"

namespace spindrift {

// A vertex's state at the start of a step.
struct VertexStart {
  Position position;
  Vec3f velocity;
  int32_t unused;
};

// The low words of positions; see LowWords.
struct WordsView {
  Out<uint32_t> x, y, z;

  // The vector from one vertex to another, in position units.
  SD_INLINE Vec3d Between(int32_t from, int32_t to) const {
    return Cast<double>(Vec3<int32_t>{static_cast<int32_t>(x[to] - x[from]),
                                      static_cast<int32_t>(y[to] - y[from]),
                                      static_cast<int32_t>(z[to] - z[from])});
  }
};

struct VertexView {
  In<Material> materials;
  In<Vertex> vertices;
  In<VertexStart> starts;
  // Each vertex's predicted position, its predicted velocity, and the correction that the
  // constraints make to that position, in position units. The velocity is null unless there are
  // quads.
  WordsView predicted;
  Vec2<Out<float>> velocity;
  VectorOut correction;
  LengthScale scale;

  SD_INLINE const Material& MaterialOf(int32_t vertex) const {
    return materials[vertices[vertex].object];
  }
  SD_INLINE void Correct(int32_t vertex, const Vec3d& units) const {
    correction.Set(vertex, correction[vertex] + Cast<float>(units));
  }
  // The vector from one vertex to another at the start of the step, in metres.
  SD_INLINE Vec3d Between(int32_t from, int32_t to) const {
    return scale.ToMetres(starts[to].position - starts[from].position);
  }
};

// The triangles around each vertex of a cloth.
struct TriangleFans {
  // The two other corners of one such triangle.
  struct OppositeEdge {
    int32_t b, c;
  };

  In<int32_t> starts;
  In<OppositeEdge> opposite_edges;

  template <class Visit>
  SD_INLINE void ForEach(int32_t vertex, const Visit& visit) const {
    for (int32_t i = starts[vertex]; i < starts[vertex + 1]; ++i)
      visit(opposite_edges[i].b, opposite_edges[i].c);
  }
};

}  // namespace spindrift
