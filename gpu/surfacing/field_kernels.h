// Kernels that sum the particles' blobs, at the grid's samples and at the mesh's vertices. The sum
// is a field that gives the fraction of space that is liquid.
#pragma once

#include "gpu/surfacing/blob_kernels.h"

namespace spindrift::surfacing {

inline constexpr float kSurfaceLevel = 0.5F;

struct BlobView {
  BlockGrid grid;
  VectorIn position;
  In<Blob> blobs;

  // Calls visit(particle, its blob, the points' offsets from it) for each particle that could
  // affect these points, which are all in one block.
  template <int W, class Visit>
  SD_INLINE void ForEach(int32_t block, const Vec3<Wide<float, W>>& points,
                         const Visit& visit) const {
    grid.ForEachNear(block, [&](int32_t i, const Vec3f& corner) SD_LAMBDA {
      visit(i, blobs[i], points - Splat<W>(position[i] + corner));
    });
  }
};

// Samples the field. Each lane takes one line of a block's samples along z. A blob's q² is a
// parabola along that line, so one evaluation of its metric serves several samples.
struct SampleField {
  static constexpr int kSamplesPerPass = 4;

  BlobView view;
  Out<float> field;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const BlockGrid& grid = view.grid;
    const int32_t block = at.first / grid.layer_stride, first = at.first % grid.layer_stride;
    if (grid.is_interior[block] != 0) return;
    Vec3<Float> points = {};
    for (int lane = 0, x = first % grid.width, y = first / grid.width; lane < W; ++lane) {
      SetLane<W>(points.x, lane, static_cast<float>(x));
      SetLane<W>(points.y, lane, static_cast<float>(y));
      if (++x == grid.width) x = 0, ++y;
    }
    for (int32_t z = 0; z < grid.width; z += kSamplesPerPass) {
      points.z = Splat<W>(static_cast<float>(z));
      Float a = {}, b = {}, c = {}, d = {};
      view.ForEach<W>(
          block, points, [&](int32_t /*i*/, const Blob& blob, const Vec3<Float>& offset) SD_LAMBDA {
            const Vec3<Float> stretched = blob.Times<W>(offset);
            const Float squared = Dot(offset, stretched);
            const auto add = [&](float dz, Float& sum) SD_LAMBDA {
              const Float shifted_square =
                  Fma(stretched.z, Splat<W>(2 * dz),
                      Fma(Splat<W>(blob.metric.diagonal.z), Splat<W>(dz * dz), squared));
              sum = Fma(Falloff(shifted_square), Splat<W>(blob.height), sum);
            };
            a = Fma(Falloff(squared), Splat<W>(blob.height), a);
            add(1, b);
            add(2, c);
            add(3, d);
          });
      const Float sums[kSamplesPerPass] = {a, b, c, d};
      for (int dz = 0; dz < Min(kSamplesPerPass, grid.width - z); ++dz)
        Lanes<W>{0, (block * grid.width + z + dz) * grid.layer_stride + first, W}.Store(field,
                                                                                        sums[dz]);
    }
  }
};

// Gives each vertex the mean of the particles' values, weighted by their contributions to the
// field.
struct InterpolateAtVertices {
  // A total weight that is no more than this is too small to divide by.
  static constexpr float kMinDivisor = 1e-12F;

  BlobView view;
  // The index in `values` of each sorted particle.
  In<int32_t> source_indices;
  In<Vec3f> values;
  PointView vertices;
  Out<Vec3f> means;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Vec3<Float> points = at.Load(vertices.position);
    Vec3<Float> sum = {};
    Float weight = {};
    vertices.ForEachBlock(at, [&](int32_t block, Float mask) SD_LAMBDA {
      view.ForEach<W>(block, points,
                      [&](int32_t i, const Blob& blob, const Vec3<Float>& d) SD_LAMBDA {
                        const Float base = Max(mask - Dot(d, blob.Times<W>(d)), Float{});
                        const Float contribution = base * base * blob.height * base;
                        sum = Fma(Splat<W>(values[source_indices[i]]), contribution, sum);
                        weight += contribution;
                      });
    });
    for (int lane = 0; lane < at.count; ++lane) {
      const int32_t i = at.first + lane;
      means.Set(i, LaneOf<W>(weight, lane) > kMinDivisor
                       ? VectorOfLane<W>(sum, lane) / LaneOf<W>(weight, lane)
                       : NearestValue(i));
    }
  }

 private:
  // Returns the nearest particle's value. On a coarse grid or behind a wall, a vertex can lie
  // outside every blob.
  SD_INLINE Vec3f NearestValue(int32_t vertex) const {
    Vec3f value = {};
    float min_square = 1e30F;
    view.ForEach<1>(vertices.block[vertex], vertices.position[vertex],
                    [&](int32_t i, const Blob& /*blob*/, const Vec3f& d) SD_LAMBDA {
                      if (Dot(d, d) < min_square)
                        min_square = Dot(d, d), value = values[source_indices[i]];
                    });
    return value;
  }
};

}  // namespace spindrift::surfacing
