// Gives each particle an ellipsoid that follows the spread of its neighbours (after Yu and Turk
// 2013).
//
// Inside the liquid it is a ball that reaches several particles, which makes the field even.
// Towards a free surface it flattens, and in a sheet, a thread or a drop its short axes are one
// particle across. Unlike in the paper, the centres stay where they are, since moving them loses
// volume.
#pragma once

#include "gpu/math/symmetric.h"
#include "gpu/surfacing/block_grid.h"

namespace spindrift::surfacing {

// Lengths are in voxels.
struct BlobSizes {
  // Of a particle.
  float diameter;
  // The longest axis.
  float reach;
};

// (1 - q²)³ within the ellipsoid, where q² is 1.
template <class Float>
SD_INLINE Float Falloff(Float squared) {
  const Float rest = Max(1.0F - squared, Float{});
  return rest * rest * rest;
}
// One over its integral in the unit ball: 315 / 64π.
inline constexpr float kFalloffHeight = 1.5666815F;

// Its share of the field at an offset d is height · Falloff(d · metric · d).
struct Blob {
  Symmetric<float> metric;
  float height;

  template <int W>
  SD_INLINE Vec3<Wide<float, W>> Times(const Vec3<Wide<float, W>>& d) const {
    return Symmetric<Wide<float, W>>{Splat<W>(metric.diagonal), Splat<W>(metric.off)} * d;
  }
};

// Outside the deep blocks: the weighted covariance of each particle's neighbours, as a Blob's
// metric, and their weight as its height.
struct MeasureSpread {
  BlockGrid grid;
  PointView particles;
  BlobSizes sizes;
  Out<Blob> blobs;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Vec3<Float> own = at.Load(particles.place);
    const float scale = 1 / (sizes.reach * sizes.reach);
    Float weight = {};
    Vec3<Float> sum = {}, squares = {}, products = {};
    particles.ForEachBlock(at, [&](int32_t block, Float is_in) SD_LAMBDA {
      if (grid.is_deep[block] != 0) return;
      grid.ForEachNear(block, [&](int32_t other, const Vec3f& corner) SD_LAMBDA {
        const Vec3<Float> d = Splat<W>(particles.place[other] + corner) - own;
        const Float squared = Dot(d, d) * scale;
        if (W == 1 && !AnyBelow(squared, 1)) return;
        const Float w = Falloff(squared) * is_in;
        const Vec3<Float> wd = d * w;
        weight += w;
        sum += wd;
        squares = {Fma(wd.x, d.x, squares.x), Fma(wd.y, d.y, squares.y), Fma(wd.z, d.z, squares.z)};
        products = {Fma(wd.y, d.z, products.x), Fma(wd.z, d.x, products.y),
                    Fma(wd.x, d.y, products.z)};
      });
    });
    const Symmetric<Float> spread = Symmetric<Float>{squares / weight, products / weight} +
                                    Symmetric<Float>::Outer(sum / weight) * Splat<W>(-1);
    for (int lane = 0; lane < at.count; ++lane) {
      blobs.Set(at.first + lane,
                {{VectorOfLane<W>(spread.diagonal, lane), VectorOfLane<W>(spread.off, lane)},
                 LaneOf<W>(weight, lane)});
    }
  }
};

struct ShapeBlobs {
  // A ball's neighbours have a variance of reach² / 11. This leaves room for their disorder.
  static constexpr float kVarianceToAxis = 13;

  BlockGrid grid;
  PointView particles;
  BlobSizes sizes;
  Out<Blob> blobs;

  SD_INLINE void operator()(int32_t i) const {
    const float longest = sizes.reach * sizes.reach;
    const float volume = kFalloffHeight * sizes.diameter * sizes.diameter * sizes.diameter;
    Blob blob = {{Vec3f{1, 1, 1} / longest, {}}, volume / (longest * sizes.reach)};
    if (grid.is_deep[particles.block[i]] != 0) return blobs.Set(i, blob);
    float weight = blobs[i].height;
    // The share of the ball around it that is liquid: about 0.7 at a free surface.
    const float fullness = blob.height * weight;
    // Deeper down, the spread is only disorder, and to follow it would open bubbles.
    const float rounding = longest * Ramp(fullness, 0.55F, 0.88F);
    const Symmetric<float> axes =
        blobs[i].metric * kVarianceToAxis + Symmetric<float>{{rounding, rounding, rounding}, {}};
    if (!Exceeds(axes, longest)) {
      blob = Ellipsoid(axes, volume);
      weight = 0;
      const Vec3f own = particles.place[i];
      grid.ForEachNear(particles.block[i], [&](int32_t other, const Vec3f& corner) SD_LAMBDA {
        const Vec3f d = particles.place[other] + corner - own;
        weight += Falloff(Dot(d, blob.metric * d));
      });
    }
    // In spray, the field at a particle is raised well over the surface's 0.5, so that none is
    // lost. The same in a body of liquid would add to its volume.
    const float least = 0.9F - 0.4F * Ramp(fullness, 0.3F, 0.5F);
    blob.height = Max(blob.height, least / weight);
    blobs.Set(i, blob);
  }

 private:
  static SD_INLINE float Ramp(float value, float from, float to) {
    return Clamp((value - from) / (to - from), 0.0F, 1.0F);
  }

  // Whether all its eigenvalues do, by Sylvester's criterion.
  static SD_INLINE bool Exceeds(const Symmetric<float>& matrix, float limit) {
    const Vec3f d = matrix.diagonal - Vec3f{limit, limit, limit};
    const Vec3f& o = matrix.off;
    return d.x > 0 && d.x * d.y > o.z * o.z &&
           d.x * d.y * d.z + 2 * o.x * o.y * o.z >
               d.x * o.x * o.x + d.y * o.y * o.y + d.z * o.z * o.z;
  }

  // `squares` has the squares of its axes as eigenvalues, which Jacobi's rotations bring out.
  SD_INLINE Blob Ellipsoid(const Symmetric<float>& squares, float volume) const {
    float values[] = {squares.diagonal.x, squares.diagonal.y, squares.diagonal.z};
    float off[] = {squares.off.x, squares.off.y, squares.off.z};
    Vec3f directions[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (int rotation = 0; rotation < 12; ++rotation) {
      const int r = rotation % 3, p = (rotation + 1) % 3, q = (rotation + 2) % 3;
      if (Abs(off[r]) < 1e-4F * sizes.diameter * sizes.diameter) continue;
      const float cotangent = (values[q] - values[p]) / (2 * off[r]);
      const float tangent =
          (cotangent < 0 ? -1.0F : 1.0F) / (Abs(cotangent) + Root(cotangent * cotangent + 1));
      const float cosine = 1 / Root(tangent * tangent + 1), sine = tangent * cosine;
      values[p] -= tangent * off[r];
      values[q] += tangent * off[r];
      off[r] = 0;
      const float with_p = off[q], with_q = off[p];
      off[q] = cosine * with_p - sine * with_q;
      off[p] = sine * with_p + cosine * with_q;
      const Vec3f first = directions[p];
      directions[p] = first * cosine - directions[q] * sine;
      directions[q] = first * sine + directions[q] * cosine;
    }
    Blob blob = {{}, volume};
    for (int axis = 0; axis < 3; ++axis) {
      const float squared =
          Clamp(values[axis], sizes.diameter * sizes.diameter, sizes.reach * sizes.reach);
      blob.metric = blob.metric + Symmetric<float>::Outer(directions[axis]) * (1 / squared);
      blob.height /= Root(squared);
    }
    return blob;
  }
};

}  // namespace spindrift::surfacing
