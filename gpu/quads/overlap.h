// How two convex quadrilaterals in the plane z = 0 meet. Their corners run anticlockwise.
#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

struct Outline {
  Vec3f corners[4];

  SD_INLINE const Vec3f& operator[](int i) const { return corners[i & 3]; }
  SD_INLINE Vec3f NormalOf(int edge) const {
    const Vec3f along = (*this)[edge + 1] - (*this)[edge];
    return Vec3f{along.y, -along.x, 0} / Root(Max(Dot(along, along), 1e-30F));
  }
};

// The edge of one that the other is farthest in front of.
struct Parting {
  int edge = 0;
  float gap = -1e30F;
  Vec3f normal = {};

  SD_INLINE Parting(const Outline& own, const Outline& other) {
    for (int i = 0; i < 4; ++i) {
      const Vec3f out = own.NormalOf(i);
      float least = 1e30F;
      for (int corner = 0; corner < 4; ++corner)
        least = Min(least, Dot(other[corner] - own[i], out));
      if (least <= gap) continue;
      edge = i;
      gap = least;
      normal = out;
    }
  }
};

// The facing edge of the one is cut to the length of the other's reference edge. An end of it that
// is a corner makes a vertex-edge contact, and one that is a cut makes an edge-edge contact.
struct Overlap {
  // Whether the reference edge is the second outline's.
  bool is_swapped;
  // From the reference edge towards the other.
  Vec3f normal;
  float gap;
  int edges[2] = {};
  // Of each of two points: its gap, and how far along each of the edges it is, from 0 to 1.
  float gaps[2] = {};
  float shares[2][2] = {};

  SD_INLINE Overlap(const Outline& first, const Outline& second, float bias) {
    const Parting of_first(first, second);
    const Parting of_second(second, first);
    // Two edges that lie flat would otherwise take turns.
    is_swapped = of_second.gap > of_first.gap + bias;
    const Parting& parting = is_swapped ? of_second : of_first;
    normal = parting.normal;
    gaps[0] = gaps[1] = gap = parting.gap;
    edges[0] = parting.edge;
    if (gap < 0) Clip(is_swapped ? second : first, is_swapped ? first : second);
  }

 private:
  SD_INLINE void Clip(const Outline& reference, const Outline& other) {
    float least = 1e30F;
    for (int i = 0; i < 4; ++i) {
      const float facing = Dot(other.NormalOf(i), normal);
      if (facing < least) edges[1] = i;
      least = Min(least, facing);
    }
    const Vec3f start = reference[edges[0]];
    const Vec3f along = reference[edges[0] + 1] - start;
    const Vec3f ends[] = {other[edges[1]] - start, other[edges[1] + 1] - start};
    const float squared = Max(Dot(along, along), 1e-30F);
    const float places[] = {Dot(ends[0], along) / squared, Dot(ends[1], along) / squared};
    for (int point = 0; point < 2; ++point) {
      shares[point][0] = Clamp(places[point], 0.0F, 1.0F);
      shares[point][1] =
          places[0] == places[1]
              ? static_cast<float>(point)
              : Clamp((shares[point][0] - places[0]) / (places[1] - places[0]), 0.0F, 1.0F);
      gaps[point] = Dot(Fma(ends[1] - ends[0], shares[point][1], ends[0]), normal);
    }
  }
};

}  // namespace spindrift
