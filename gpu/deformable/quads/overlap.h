// How two convex quadrilaterals in the plane z = 0 meet, W pairs at a time. Their corners run
// anticlockwise.
#pragma once

#include "gpu/math/vec2.h"

namespace spindrift {

// A vector at each corner.
template <int W>
struct Outline {
  using Point = Vec2<Wide<float, W>>;

  Point corners[4];

  SD_INLINE const Point& operator[](int i) const { return corners[i & 3]; }
  // Each lane's own corner.
  SD_INLINE Point At(Wide<int32_t, W> i) const {
    if constexpr (W == 1) {
      return (*this)[i];
    } else {
      return Select((i & 2) == 0, Select((i & 1) == 0, corners[0], corners[1]),
                    Select((i & 1) == 0, corners[2], corners[3]));
    }
  }
};

// The edge of one that the other is farthest in front of.
template <int W>
struct Parting {
  using Float = Wide<float, W>;

  // Of the edges that start at those corners.
  Outline<W> normals;
  Wide<int32_t, W> edge = {};
  Float gap = Splat<W>(-1e30F);

  SD_INLINE Parting(const Outline<W>& own, const Outline<W>& other) {
    SD_UNROLL
    for (int i = 0; i < 4; ++i) {
      const auto along = own[i + 1] - own[i];
      normals.corners[i] = along.Right() * (1.0F / Root(Max(Dot(along, along), Splat<W>(1e-30F))));
      const auto height = [&](int corner)
                              SD_LAMBDA { return Dot(other[corner] - own[i], normals[i]); };
      const Float least = Min(Min(height(0), height(1)), Min(height(2), height(3)));
      edge = least > gap ? Wide<int32_t, W>{} + i : edge;
      gap = Max(least, gap);
    }
  }

  // The edge that most opposes `normal`.
  SD_INLINE Wide<int32_t, W> Facing(const Vec2<Float>& normal) const {
    Wide<int32_t, W> found = {};
    Float least = Dot(normals[0], normal);
    SD_UNROLL
    for (int i = 1; i < 4; ++i) {
      found = Dot(normals[i], normal) < least ? Wide<int32_t, W>{} + i : found;
      least = Min(Dot(normals[i], normal), least);
    }
    return found;
  }
};

// The facing edge of the one is cut to the length of the other's reference edge. An end of it that
// is a corner makes a vertex-edge contact, and one that is a cut makes an edge-edge contact.
template <int W>
struct Overlap {
  using Float = Wide<float, W>;

  // From the first towards the second.
  Vec2<Float> normal;
  Float gap;
  // The rest is for those whose gap is below zero. This is by outline.
  Wide<int32_t, W> edges[2] = {};
  // Of each of two points: its gap, and how far along each outline's edge it is, from 0 to 1. They
  // keep their places when the reference edge changes sides.
  Float gaps[2] = {};
  Float shares[2][2] = {};

  SD_INLINE Overlap(const Outline<W>& first, const Outline<W>& second, float bias) {
    const Parting<W> of_first(first, second);
    const Parting<W> of_second(second, first);
    // Two edges that lie flat would otherwise take turns.
    const auto is_swapped = of_second.gap > of_first.gap + bias;
    normal = Select(is_swapped, -of_second.normals.At(of_second.edge),
                    of_first.normals.At(of_first.edge));
    gap = is_swapped ? of_second.gap : of_first.gap;
    if (!AnyBelow(gap, 0)) return;
    edges[0] = is_swapped ? of_first.Facing(-normal) : of_first.edge;
    edges[1] = is_swapped ? of_second.edge : of_second.Facing(normal);
    Clip(first, second, is_swapped);
  }

 private:
  template <class Mask>
  SD_INLINE void Clip(const Outline<W>& first, const Outline<W>& second, Mask is_swapped) {
    // These follow the second's edge, or the first's backwards.
    const Vec2<Float> backwards[] = {first.At(edges[0] + 1), first.At(edges[0])};
    const Vec2<Float> forwards[] = {second.At(edges[1]), second.At(edges[1] + 1)};
    const auto start = Select(is_swapped, forwards[0], backwards[0]);
    const auto along = Select(is_swapped, forwards[1], backwards[1]) - start;
    const Vec2<Float> ends[] = {Select(is_swapped, backwards[0], forwards[0]) - start,
                                Select(is_swapped, backwards[1], forwards[1]) - start};
    const Float one = Splat<W>(1);
    const Float squared = Max(Dot(along, along), Splat<W>(1e-30F));
    const Float places[] = {Dot(ends[0], along) / squared, Dot(ends[1], along) / squared};
    SD_UNROLL
    for (int point = 0; point < 2; ++point) {
      const Float cut = Clamp(places[point], Float{}, one);
      const Float facing = places[0] == places[1]
                               ? Splat<W>(point == 0 ? 0.0F : 1.0F)
                               : Clamp((cut - places[0]) / (places[1] - places[0]), Float{}, one);
      const Float height = Dot(Fma(ends[1] - ends[0], facing, ends[0]), normal);
      gaps[point] = is_swapped ? -height : height;
      shares[point][0] = one - (is_swapped ? facing : cut);
      shares[point][1] = is_swapped ? cut : facing;
    }
  }
};

}  // namespace spindrift
