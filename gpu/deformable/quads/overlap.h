// The narrow phase for two convex quadrilaterals in the plane z = 0, for W pairs at a time. The
// separating axis test (SAT) finds the normal, and clipping finds two contact points. Corners are
// in anticlockwise order.
#pragma once

#include "gpu/math/vec2.h"

namespace spindrift {

// One vector for each corner of a quad: a position, a velocity or a force.
template <int W>
struct QuadCorners {
  using Point = Vec2<Wide<float, W>>;

  Point corners[4];

  SD_INLINE const Point& operator[](int i) const { return corners[i & 3]; }
  // Selects a different corner in each lane.
  SD_INLINE Point At(Wide<int32_t, W> i) const {
    if constexpr (W == 1) {
      return (*this)[i];
    } else {
      return Select((i & 2) == 0, Select((i & 1) == 0, corners[0], corners[1]),
                    Select((i & 1) == 0, corners[2], corners[3]));
    }
  }
};

// The separating axis test over one quad's edges: finds the edge of `own` that `other` is farthest
// in front of.
template <int W>
struct EdgeSeparation {
  using Float = Wide<float, W>;

  // The outward normal of the edge that starts at each corner.
  QuadCorners<W> normals;
  Wide<int32_t, W> edge = {};
  Float gap = Splat<W>(-1e30F);

  SD_INLINE EdgeSeparation(const QuadCorners<W>& own, const QuadCorners<W>& other) {
    SD_UNROLL
    for (int i = 0; i < 4; ++i) {
      const auto along = own[i + 1] - own[i];
      normals.corners[i] = along.Right() * (1.0F / SqrtF(Max(Dot(along, along), Splat<W>(1e-30F))));
      const auto height = [&](int corner)
                              SD_LAMBDA { return Dot(other[corner] - own[i], normals[i]); };
      const Float min_projection = Min(Min(height(0), height(1)), Min(height(2), height(3)));
      edge = min_projection > gap ? Wide<int32_t, W>{} + i : edge;
      gap = Max(min_projection, gap);
    }
  }

  // Returns the incident edge: the one whose normal most opposes `normal`.
  SD_INLINE Wide<int32_t, W> IncidentEdge(const Vec2<Float>& normal) const {
    Wide<int32_t, W> found = {};
    Float min_projection = Dot(normals[0], normal);
    SD_UNROLL
    for (int i = 1; i < 4; ++i) {
      found = Dot(normals[i], normal) < min_projection ? Wide<int32_t, W>{} + i : found;
      min_projection = Min(Dot(normals[i], normal), min_projection);
    }
    return found;
  }
};

// The contact manifold. One quad's incident edge is clipped to the length of the other's reference
// edge. An end that is a corner makes a vertex-edge contact, and an end that was clipped makes an
// edge-edge contact.
template <int W>
struct QuadManifold {
  using Float = Wide<float, W>;

  // The normal points from the first quad towards the second.
  Vec2<Float> normal;
  Float gap;
  // The remaining members are valid only in lanes whose `gap` is negative. This is the touching
  // edge of each quad.
  Wide<int32_t, W> edges[2] = {};
  // For each of the two points: its gap, and how far along each quad's edge it lies, from 0 to 1.
  // The points keep their order when the reference edge changes from one quad to the other.
  Float gaps[2] = {};
  Float fractions[2][2] = {};

  SD_INLINE QuadManifold(const QuadCorners<W>& first, const QuadCorners<W>& second, float bias) {
    const EdgeSeparation<W> of_first(first, second);
    const EdgeSeparation<W> of_second(second, first);
    // Without the bias, two edges that lie flat on each other would alternate as the reference.
    const auto is_swapped = of_second.gap > of_first.gap + bias;
    normal = Select(is_swapped, -of_second.normals.At(of_second.edge),
                    of_first.normals.At(of_first.edge));
    gap = is_swapped ? of_second.gap : of_first.gap;
    if (!AnyBelow(gap, 0)) return;
    edges[0] = is_swapped ? of_first.IncidentEdge(-normal) : of_first.edge;
    edges[1] = is_swapped ? of_second.edge : of_second.IncidentEdge(normal);
    Clip(first, second, is_swapped);
  }

 private:
  template <class Mask>
  SD_INLINE void Clip(const QuadCorners<W>& first, const QuadCorners<W>& second, Mask is_swapped) {
    // Both edges are taken in the same direction: the second quad's forwards, and the first's
    // backwards.
    const Vec2<Float> backwards[] = {first.At(edges[0] + 1), first.At(edges[0])};
    const Vec2<Float> forwards[] = {second.At(edges[1]), second.At(edges[1] + 1)};
    const auto start = Select(is_swapped, forwards[0], backwards[0]);
    const auto along = Select(is_swapped, forwards[1], backwards[1]) - start;
    const Vec2<Float> ends[] = {Select(is_swapped, backwards[0], forwards[0]) - start,
                                Select(is_swapped, backwards[1], forwards[1]) - start};
    const Float one = Splat<W>(1);
    const Float squared = Max(Dot(along, along), Splat<W>(1e-30F));
    const Float projections[] = {Dot(ends[0], along) / squared, Dot(ends[1], along) / squared};
    SD_UNROLL
    for (int point = 0; point < 2; ++point) {
      const Float clipped = Clamp(projections[point], Float{}, one);
      const Float incident =
          projections[0] == projections[1]
              ? Splat<W>(point == 0 ? 0.0F : 1.0F)
              : Clamp((clipped - projections[0]) / (projections[1] - projections[0]), Float{}, one);
      const Float height = Dot(Fma(ends[1] - ends[0], incident, ends[0]), normal);
      gaps[point] = is_swapped ? -height : height;
      fractions[point][0] = one - (is_swapped ? incident : clipped);
      fractions[point][1] = is_swapped ? clipped : incident;
    }
  }
};

}  // namespace spindrift
