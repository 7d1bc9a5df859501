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

// Whether each block has particles, and all of them buried.
struct FindBuriedBlocks {
  BlobView view;
  Out<int32_t> is_buried;

  SD_INLINE void operator()(int32_t block) const {
    const int32_t first = view.grid.starts[block], end = view.grid.starts[block + 1];
    int32_t all = first < end ? 1 : 0;
    for (int32_t i = first; i < end; ++i) all &= view.blobs[i].is_buried;
    is_buried.Set(block, all);
  }
};

// The same for all the blocks around each. No surface passes through such a block.
struct FindDeepBlocks {
  BlockGrid grid;
  In<int32_t> is_buried;
  Out<int32_t> is_deep;

  SD_INLINE void operator()(int32_t block) const {
    int32_t all = 1;
    for (int side = 0; all != 0 && side < kSides; ++side) {
      const int32_t other = grid.Link(block, side);
      all = other == kNoBlock ? 0 : is_buried[other];
    }
    is_deep.Set(block, all);
  }
};

struct SampleField {
  BlobView view;
  In<int32_t> is_deep;
  Out<float> field;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const int32_t block = at.first / view.grid.stride, width = view.grid.width;
    if (is_deep[block] != 0) return at.Store(field, Splat<W>(1));
    Vec3<Float> points = {};
    for (int lane = 0; lane < W; ++lane) {
      const int32_t sample = at.first - block * view.grid.stride + lane;
      const Vec3f place = Cast<float>(
          Vec3<int32_t>{sample % width, sample / width % width, sample / (width * width)});
      SetLane<W>(points.x, lane, place.x);
      SetLane<W>(points.y, lane, place.y);
      SetLane<W>(points.z, lane, place.z);
    }
    Float sum = {};
    view.ForEach<W>(block, points,
                    [&](int32_t /*i*/, const Blob& blob, const Vec3<Float>& d) SD_LAMBDA {
                      sum = Fma(Falloff(Dot(d, blob.Times<W>(d))), Splat<W>(blob.height), sum);
                    });
    at.Store(field, sum);
  }
};

// Down the field's gradient. Where that vanishes, they keep the direction that they come with.
struct FindNormals {
  BlobView view;
  PointView vertices;
  Out<Vec3f> normals;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Vec3<Float> points = at.Load(vertices.place);
    Vec3<Float> sum = {};
    vertices.ForEachBlock(at, [&](int32_t block, Float is_in) SD_LAMBDA {
      view.ForEach<W>(block, points,
                      [&](int32_t /*i*/, const Blob& blob, const Vec3<Float>& d) SD_LAMBDA {
                        const Vec3<Float> outwards = blob.Times<W>(d);
                        const Float rest = Max(1.0F - Dot(d, outwards), Float{});
                        sum = Fma(outwards, rest * rest * blob.height * is_in, sum);
                      });
    });
    const Float length = Root(Dot(sum, sum));
    for (int lane = 0; lane < at.count; ++lane) {
      const Vec3f own = {LaneOf<W>(sum.x, lane), LaneOf<W>(sum.y, lane), LaneOf<W>(sum.z, lane)};
      if (LaneOf<W>(length, lane) > 1e-12F)
        normals.Set(at.first + lane, own / LaneOf<W>(length, lane));
    }
  }
};

// The mean of the particles' values, by their shares of the field.
struct BlendValues {
  BlobView view;
  // For each sorted particle, its row in `values`.
  In<int32_t> rows;
  In<Vec3f> values;
  PointView vertices;
  Out<Vec3f> blends;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Vec3<Float> points = at.Load(vertices.place);
    Vec3<Float> sum = {};
    Float weight = {};
    vertices.ForEachBlock(at, [&](int32_t block, Float is_in) SD_LAMBDA {
      view.ForEach<W>(
          block, points, [&](int32_t i, const Blob& blob, const Vec3<Float>& d) SD_LAMBDA {
            const Float squared = Dot(d, blob.Times<W>(d));
            // In a coarse grid a vertex can lie outside every blob. The nearest then count.
            const Float w =
                (Falloff(squared) * blob.height + 1e-12F / Fma(squared, squared, Splat<W>(1))) *
                is_in;
            sum = Fma(Splat<W>(values[rows[i]]), w, sum);
            weight += w;
          });
    });
    sum = sum / weight;
    for (int lane = 0; lane < at.count; ++lane)
      blends.Set(at.first + lane,
                 {LaneOf<W>(sum.x, lane), LaneOf<W>(sum.y, lane), LaneOf<W>(sum.z, lane)});
  }
};

}  // namespace spindrift::surfacing
