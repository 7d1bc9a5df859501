// The sparse grid that surfacing samples its field on.
//
// A block is a cube of samples, at least as wide as a particle's kernel reaches. So all that a
// block needs is in the 27 around it. Particles, samples and vertices are each stored block by
// block, with their places in voxels from their block's first sample.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift::surfacing {

// x is in the low bits. Each coordinate is shifted so that it is never negative.
using BlockKey = uint64_t;
inline constexpr int kAxisBits = 21;
inline constexpr int64_t kBlockShift = int64_t{1} << (kAxisBits - 1);

SD_INLINE BlockKey StepAlong(int axis) { return BlockKey{1} << (kAxisBits * axis); }

SD_INLINE Vec3<int64_t> BlockOf(BlockKey key) {
  constexpr BlockKey kMask = (BlockKey{1} << kAxisBits) - 1;
  return Cast<int64_t>(
             Vec3<BlockKey>{key & kMask, key >> kAxisBits & kMask, key >> 2 * kAxisBits}) -
         Vec3<int64_t>{kBlockShift, kBlockShift, kBlockShift};
}

// The cube of blocks around one, with x running fastest.
inline constexpr int kSides = 27;
inline constexpr int kOwnSide = 13;
inline constexpr int32_t kNoBlock = -1;

struct BlockGrid {
  // Samples along a side.
  int32_t width;
  // The room for those at one z: a whole number of the widest lanes.
  int32_t layer;
  In<BlockKey> keys;
  // kSides for each block.
  In<int32_t> links;
  // Each block's first particle, and then the total.
  In<int32_t> starts;
  // Whether liquid fills all the blocks around it. Such a block is inside, and is not sampled.
  In<int32_t> is_deep;

  SD_INLINE int32_t Link(int32_t block, int side) const {
    return links[int64_t{block} * kSides + side];
  }

  // Calls visit(particle, the corner of its block) for those around a block, in one fixed order.
  template <class Visit>
  SD_INLINE void ForEachNear(int32_t block, const Visit& visit) const {
    for (int side = 0; side < kSides; ++side) {
      const int32_t other = Link(block, side);
      if (other == kNoBlock) continue;
      const Vec3f corner =
          Cast<float>(Vec3<int>{side % 3 - 1, side / 3 % 3 - 1, side / 9 - 1} * width);
      for (int32_t i = starts[other], end = starts[other + 1]; i < end; ++i) visit(i, corner);
    }
  }
};

template <int W>
SD_INLINE Vec3f VectorOfLane(const Vec3<Wide<float, W>>& v, int lane) {
  return {LaneOf<W>(v.x, lane), LaneOf<W>(v.y, lane), LaneOf<W>(v.z, lane)};
}

// Particles or vertices.
struct PointView {
  Out<int32_t> block;
  VectorOut place;

  // Calls visit(block, 1 in the lanes that are in it and 0 in the others) for each of their blocks.
  template <int W, class Visit>
  SD_INLINE void ForEachBlock(Lanes<W> at, const Visit& visit) const {
    const Wide<int32_t, W> own = at.Load(block);
    for (int lane = 0; lane < at.count; ++lane) {
      const int32_t each = LaneOf<W>(own, lane);
      if (lane == 0 || each != LaneOf<W>(own, lane - 1))
        visit(each, own == each ? Splat<W>(1) : Splat<W>(0));
    }
  }
};

}  // namespace spindrift::surfacing
