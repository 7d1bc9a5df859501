// Kernels that sum the particles' blobs: at the samples, and at the vertices. The field is the
// share of space that is liquid.
#pragma once

#include "gpu/surfacing/blob_kernels.h"

namespace spindrift::surfacing {

inline constexpr float kSurfaceLevel = 0.5F;

struct BlobView {
  BlockGrid grid;
  VectorIn place;
  In<Blob> blobs;

  // Calls visit(particle, its blob, the offset from it) for those around points of one block.
  template <int W, class Visit>
  SD_INLINE void ForEach(int32_t block, const Vec3<Wide<float, W>>& points,
                         const Visit& visit) const {
    grid.ForEachNear(block, [&](int32_t i, const Vec3f& corner) SD_LAMBDA {
      visit(i, blobs[i], points - Splat<W>(place[i] + corner));
    });
  }
};

// A lane is a column of a block's samples, along which a blob's q² is a parabola.
struct SampleField {
  static constexpr int kAtOnce = 4;

  BlobView view;
  Out<float> field;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const BlockGrid& grid = view.grid;
    const int32_t block = at.first / grid.layer, first = at.first % grid.layer;
    if (grid.is_deep[block] != 0) return;
    Vec3<Float> points = {};
    for (int lane = 0, x = first % grid.width, y = first / grid.width; lane < W; ++lane) {
      SetLane<W>(points.x, lane, static_cast<float>(x));
      SetLane<W>(points.y, lane, static_cast<float>(y));
      if (++x == grid.width) x = 0, ++y;
    }
    for (int32_t z = 0; z < grid.width; z += kAtOnce) {
      points.z = Splat<W>(static_cast<float>(z));
      Float a = {}, b = {}, c = {}, d = {};
      view.ForEach<W>(
          block, points, [&](int32_t /*i*/, const Blob& blob, const Vec3<Float>& offset) SD_LAMBDA {
            const Vec3<Float> stretched = blob.Times<W>(offset);
            const Float squared = Dot(offset, stretched);
            const auto add = [&](float up, Float& sum) SD_LAMBDA {
              const Float there =
                  Fma(stretched.z, Splat<W>(2 * up),
                      Fma(Splat<W>(blob.metric.diagonal.z), Splat<W>(up * up), squared));
              sum = Fma(Falloff(there), Splat<W>(blob.height), sum);
            };
            a = Fma(Falloff(squared), Splat<W>(blob.height), a);
            add(1, b);
            add(2, c);
            add(3, d);
          });
      const Float sums[kAtOnce] = {a, b, c, d};
      for (int up = 0; up < Min(kAtOnce, grid.width - z); ++up)
        Lanes<W>{0, (block * grid.width + z + up) * grid.layer + first, W}.Store(field, sums[up]);
    }
  }
};

// Gives the vertices normals, down the field's gradient, and the mean of the particles' values, by
// their shares of the field.
struct DressVertices {
  BlobView view;
  // For each sorted particle, its row in `values`.
  In<int32_t> rows;
  In<Vec3f> values;
  PointView vertices;
  // Where the gradient vanishes, a normal stays as it is.
  Out<Vec3f> normals, blends;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Vec3<Float> points = at.Load(vertices.place);
    Vec3<Float> outwards = {}, sum = {};
    Float weight = {};
    vertices.ForEachBlock(at, [&](int32_t block, Float is_in) SD_LAMBDA {
      view.ForEach<W>(block, points,
                      [&](int32_t i, const Blob& blob, const Vec3<Float>& d) SD_LAMBDA {
                        const Vec3<Float> stretched = blob.Times<W>(d);
                        const Float rest = Max(is_in - Dot(d, stretched), Float{});
                        const Float slope = rest * rest * blob.height, share = slope * rest;
                        outwards = Fma(stretched, slope, outwards);
                        sum = Fma(Splat<W>(values[rows[i]]), share, sum);
                        weight += share;
                      });
    });
    const Float length = Root(Dot(outwards, outwards));
    for (int lane = 0; lane < at.count; ++lane) {
      const int32_t i = at.first + lane;
      if (LaneOf<W>(length, lane) > 1e-12F)
        normals.Set(i, VectorOfLane<W>(outwards, lane) / LaneOf<W>(length, lane));
      blends.Set(i, LaneOf<W>(weight, lane) > 1e-12F
                        ? VectorOfLane<W>(sum, lane) / LaneOf<W>(weight, lane)
                        : NearestValue(i));
    }
  }

 private:
  // In a coarse grid, a vertex can lie outside every blob.
  SD_INLINE Vec3f NearestValue(int32_t vertex) const {
    Vec3f value = {};
    float least = 1e30F;
    view.ForEach<1>(vertices.block[vertex], vertices.place[vertex],
                    [&](int32_t i, const Blob& /*blob*/, const Vec3f& d) SD_LAMBDA {
                      if (Dot(d, d) < least) least = Dot(d, d), value = values[rows[i]];
                    });
    return value;
  }
};

}  // namespace spindrift::surfacing
