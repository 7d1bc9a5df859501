// Anisotropic kernels (after Yu and Turk 2013): each particle gets an ellipsoidal blob that follows
// the covariance of its neighbours' positions.
//
// Inside the liquid, the blob is a sphere that spans several particles, which makes the field
// smooth. It flattens towards a free surface, and in a sheet, a thread or a drop its short axes are
// one particle across. Unlike in the paper, the centres are not smoothed, because moving them loses
// volume.
#pragma once

#include "gpu/math/symmetric.h"
#include "gpu/surfacing/block_grid.h"

namespace spindrift::surfacing {

// Lengths are in voxels.
struct BlobSizes {
  // A particle's diameter.
  float diameter;
  // The longest semi-axis that a blob may have.
  float support_radius;
};

// The kernel (1 - q²)³, where `squared` is q². It is zero from the ellipsoid's surface, q² = 1, on.
template <class Float>
SD_INLINE Float Falloff(Float squared) {
  const Float base = Max(1.0F - squared, Float{});
  return base * base * base;
}
// The kernel's normalisation, which is one over its integral in the unit ball: 315 / 64π.
inline constexpr float kFalloffNormalization = 1.5666815F;

// A blob's contribution to the field at an offset d is height · Falloff(d · metric · d).
struct Blob {
  Symmetric<float> metric;
  float height;

  template <int W>
  SD_INLINE Vec3<Wide<float, W>> Times(const Vec3<Wide<float, W>>& d) const {
    return Symmetric<Wide<float, W>>{Splat<W>(metric.diagonal), Splat<W>(metric.off)} * d;
  }
};

// Measures the weighted covariance of each particle's neighbours, except in interior blocks. It
// stores the covariance in the Blob's `metric` and the total weight in its `height`, for FitBlobs.
struct MeasureCovariance {
  BlockGrid grid;
  PointView particles;
  BlobSizes sizes;
  Out<Blob> blobs;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Vec3<Float> centre = at.Load(particles.position);
    const float scale = 1 / (sizes.support_radius * sizes.support_radius);
    Float weight = {};
    Vec3<Float> sum = {}, squares = {}, products = {};
    particles.ForEachBlock(at, [&](int32_t block, Float mask) SD_LAMBDA {
      if (grid.is_interior[block] != 0) return;
      grid.ForEachNear(block, [&](int32_t other, const Vec3f& corner) SD_LAMBDA {
        const Vec3<Float> d = Splat<W>(particles.position[other] + corner) - centre;
        const Float squared = Dot(d, d) * scale;
        if (W == 1 && !AnyBelow(squared, 1)) return;
        const Float w = Falloff(squared) * mask;
        const Vec3<Float> wd = d * w;
        weight += w;
        sum += wd;
        squares = {Fma(wd.x, d.x, squares.x), Fma(wd.y, d.y, squares.y), Fma(wd.z, d.z, squares.z)};
        products = {Fma(wd.y, d.z, products.x), Fma(wd.z, d.x, products.y),
                    Fma(wd.x, d.y, products.z)};
      });
    });
    const Symmetric<Float> covariance = Symmetric<Float>{squares / weight, products / weight} +
                                        Symmetric<Float>::Outer(sum / weight) * Splat<W>(-1);
    for (int lane = 0; lane < at.count; ++lane) {
      blobs.Set(at.first + lane, {{VectorOfLane<W>(covariance.diagonal, lane),
                                   VectorOfLane<W>(covariance.off, lane)},
                                  LaneOf<W>(weight, lane)});
    }
  }
};

// Turns each particle's covariance into its blob.
struct FitBlobs {
  // Converts a variance to a squared semi-axis. Neighbours that fill a sphere have a variance of
  // support_radius² / 11, and the extra allows for their disorder.
  static constexpr float kVarianceToAxis = 13;
  // Blobs are blended into spheres over this range of fill fractions. Below the surface, the
  // covariance shows only disorder, and following it would open bubbles.
  static constexpr float kRoundingStart = 0.55F, kRoundingEnd = 0.88F;
  // In spray, the field at a particle is raised to this, well above the surface level of 0.5, so
  // that no particle is lost. In bulk liquid that would add volume, so the floor drops by
  // kSprayLevelDrop over a range of fill fractions.
  static constexpr float kSprayLevel = 0.9F, kSprayLevelDrop = 0.4F;
  static constexpr float kSprayFadeStart = 0.3F, kSprayFadeEnd = 0.5F;
  // The eigensolver makes four sweeps of three rotations. It skips an off-diagonal entry that is
  // below this fraction of a particle's squared diameter.
  static constexpr int kJacobiRotations = 12;
  static constexpr float kJacobiTolerance = 1e-4F;

  BlockGrid grid;
  PointView particles;
  BlobSizes sizes;
  Out<Blob> blobs;

  SD_INLINE void operator()(int32_t i) const {
    const float max_square = sizes.support_radius * sizes.support_radius;
    const float volume = kFalloffNormalization * sizes.diameter * sizes.diameter * sizes.diameter;
    Blob blob = {{Vec3f{1, 1, 1} / max_square, {}}, volume / (max_square * sizes.support_radius)};
    if (grid.is_interior[particles.block[i]] != 0) return blobs.Set(i, blob);
    float weight = blobs[i].height;
    // The fraction of the sphere around the particle that is liquid: about 0.7 at a free surface.
    const float fill_fraction = blob.height * weight;
    const float rounding = max_square * Ramp(fill_fraction, kRoundingStart, kRoundingEnd);
    const Symmetric<float> axes =
        blobs[i].metric * kVarianceToAxis + Symmetric<float>{{rounding, rounding, rounding}, {}};
    if (!Exceeds(axes, max_square)) {
      blob = Ellipsoid(axes, volume);
      weight = 0;
      const Vec3f centre = particles.position[i];
      grid.ForEachNear(particles.block[i], [&](int32_t other, const Vec3f& corner) SD_LAMBDA {
        const Vec3f d = particles.position[other] + corner - centre;
        weight += Falloff(Dot(d, blob.metric * d));
      });
    }
    const float min_level =
        kSprayLevel - kSprayLevelDrop * Ramp(fill_fraction, kSprayFadeStart, kSprayFadeEnd);
    blob.height = Max(blob.height, min_level / weight);
    blobs.Set(i, blob);
  }

 private:
  static SD_INLINE float Ramp(float value, float from, float to) {
    return Clamp((value - from) / (to - from), 0.0F, 1.0F);
  }

  // Whether all the matrix's eigenvalues exceed `limit`, by Sylvester's criterion.
  static SD_INLINE bool Exceeds(const Symmetric<float>& matrix, float limit) {
    const Vec3f d = matrix.diagonal - Vec3f{limit, limit, limit};
    const Vec3f& o = matrix.off;
    return d.x > 0 && d.x * d.y > o.z * o.z &&
           d.x * d.y * d.z + 2 * o.x * o.y * o.z >
               d.x * o.x * o.x + d.y * o.y * o.y + d.z * o.z * o.z;
  }

  // Makes the blob whose squared semi-axes are the eigenvalues of `squares`, clamped to the allowed
  // sizes. It finds them by the Jacobi eigenvalue method.
  SD_INLINE Blob Ellipsoid(const Symmetric<float>& squares, float volume) const {
    float values[] = {squares.diagonal.x, squares.diagonal.y, squares.diagonal.z};
    float off[] = {squares.off.x, squares.off.y, squares.off.z};
    Vec3f directions[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (int rotation = 0; rotation < kJacobiRotations; ++rotation) {
      const int r = rotation % 3, p = (rotation + 1) % 3, q = (rotation + 2) % 3;
      if (Abs(off[r]) < kJacobiTolerance * sizes.diameter * sizes.diameter) continue;
      const float cotangent = (values[q] - values[p]) / (2 * off[r]);
      const float tangent =
          (cotangent < 0 ? -1.0F : 1.0F) / (Abs(cotangent) + SqrtF(cotangent * cotangent + 1));
      const float cosine = 1 / SqrtF(tangent * tangent + 1), sine = tangent * cosine;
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
      const float squared = Clamp(values[axis], sizes.diameter * sizes.diameter,
                                  sizes.support_radius * sizes.support_radius);
      blob.metric = blob.metric + Symmetric<float>::Outer(directions[axis]) * (1 / squared);
      blob.height /= SqrtF(squared);
    }
    return blob;
  }
};

}  // namespace spindrift::surfacing
