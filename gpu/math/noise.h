// Gradient (Perlin) noise, with features about one unit apart, and its analytic derivative.
#pragma once

#include "gpu/math/functions.h"
#include "gpu/math/random.h"

namespace spindrift {

template <int W>
struct Noise {
  using Float = Wide<float, W>;
  using Word = Wide<uint32_t, W>;

  // The value is always within ±1.5, and nearly always within ±0.7.
  Float value = {};
  Vec3<Float> slope = {};

  SD_INLINE Noise(const Vec3<Float>& point, uint32_t seed) {
    const Axis x(point.x);
    const Axis y(point.y);
    const Axis z(point.z);
    for (uint32_t corner = 0; corner < 8; ++corner) {
      const Side a = x.SideOf(corner & 1);
      const Side b = y.SideOf(corner >> 1 & 1);
      const Side c = z.SideOf(corner >> 2);
      const Word hash = HashCombine(HashCombine(HashCombine(a.cell, seed), b.cell), c.cell);
      const Vec3<Float> gradient = {TenBits(hash), TenBits(hash >> 10), TenBits(hash >> 20)};
      const Float height = Dot(gradient, Vec3<Float>{a.offset, b.offset, c.offset});
      const Float weight = a.weight * b.weight * c.weight;
      const Vec3<Float> weight_slope = {a.slope * b.weight * c.weight,
                                        a.weight * b.slope * c.weight,
                                        a.weight * b.weight * c.slope};
      value = Fma(height, weight, value);
      slope = Fma(gradient, weight, Fma(weight_slope, height, slope));
    }
  }

 private:
  // One of the two lattice planes on either side of a point along one axis, with its interpolation
  // weight and the derivative of that weight.
  struct Side {
    Word cell;
    Float offset, weight, slope;
  };

  struct Axis {
    Word cell;
    Float t;

    SD_INLINE explicit Axis(Float coordinate) {
      const Float clamped = Clamp(coordinate, Splat<W>(-0x1p30F), Splat<W>(0x1p30F));
      const Float below = Functions<W>::Floor(clamped);
      cell = Convert<uint32_t, W>(Convert<int32_t, W>(below));
      t = clamped - below;
    }

    // The interpolation weight is the quintic fade curve 6t⁵ - 15t⁴ + 10t³.
    SD_INLINE Side SideOf(uint32_t upper) const {
      const Float blend = t * t * t * (t * (t * 6.0F - 15.0F) + 10.0F);
      const Float blend_slope = 30.0F * t * t * (t - 1.0F) * (t - 1.0F);
      if (upper != 0) return {cell + 1U, t - 1.0F, blend, blend_slope};
      return {cell, t, 1.0F - blend, -blend_slope};
    }
  };

  // Maps the low ten bits to the range from -1 to 1.
  static SD_INLINE Float TenBits(Word bits) {
    return Convert<float, W>(Convert<int32_t, W>(bits & 1023U)) * (2.0F / 1023) - 1.0F;
  }
};

}  // namespace spindrift
