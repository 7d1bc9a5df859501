// The structures' particles in their own order, which is where constraints are projected.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/math/vec2.h"
#include "gpu/model/material.h"
#include "gpu/particles/position.h"

namespace spindrift {

// A constraint that is evaluated at predicted positions is stable while ω² · h² is under 4/3.
inline constexpr double kMaxLoad = 1.2;

// A particle as a step finds it.
struct Start {
  Position position;
  Vec3f velocity;
  int32_t unused;
};

// The low words of positions; see LowWords.
struct WordsView {
  Out<uint32_t> x, y, z;

  // In position units.
  SD_INLINE Vec3d Between(int32_t from, int32_t to) const {
    return Cast<double>(Vec3<int32_t>{static_cast<int32_t>(x[to] - x[from]),
                                      static_cast<int32_t>(y[to] - y[from]),
                                      static_cast<int32_t>(z[to] - z[from])});
  }
};

struct VertexView {
  In<Material> materials;
  In<Vertex> vertices;
  In<Start> starts;
  // Where the substep would take each particle, how fast, and how far the constraints move it from
  // there, in position units. Velocities are there only for quads.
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
  // At the start of the step, in metres.
  SD_INLINE Vec3d Between(int32_t from, int32_t to) const {
    return scale.ToMetres(starts[to].position - starts[from].position);
  }
};

// The triangles round each vertex of a cloth.
struct Fans {
  struct Wing {
    int32_t b, c;
  };

  In<int32_t> starts;
  In<Wing> wings;

  template <class Visit>
  SD_INLINE void ForEach(int32_t vertex, const Visit& visit) const {
    for (int32_t i = starts[vertex]; i < starts[vertex + 1]; ++i) visit(wings[i].b, wings[i].c);
  }
};

}  // namespace spindrift
