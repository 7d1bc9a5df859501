// The sparse grid that surfacing samples its field on.
//
// A block is a cube of samples that is at least as wide as a blob's support radius, so every
// particle that affects a block is in the 27 blocks around it. Particles, samples and vertices are
// each stored block by block, with positions measured in voxels from their block's first sample.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift::surfacing {

// A block's three coordinates, packed with x in the low bits. Each is offset by kBlockShift, so
// that it is never negative.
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

// A block's neighbourhood is the 3 × 3 × 3 blocks around it, numbered with x varying fastest.
inline constexpr int kNeighborCount = 27;
inline constexpr int kCentreNeighbor = 13;
inline constexpr int32_t kNoBlock = -1;

struct BlockGrid {
  // The number of samples along a block's edge.
  int32_t width;
  // The stride between a block's layers in z: width², rounded up to a multiple of the widest SIMD
  // width.
  int32_t layer_stride;
  In<BlockKey> keys;
  // The indices of each block's kNeighborCount neighbours, or kNoBlock for those that do not exist.
  In<int32_t> neighbors;
  // The index of each block's first particle, followed by the total number of particles.
  In<int32_t> starts;
  // Whether liquid fills a block's whole neighbourhood. Such a block is inside the surface, and is
  // not sampled.
  In<int32_t> is_interior;

  SD_INLINE int32_t Neighbor(int32_t block, int neighbor) const {
    return neighbors[int64_t{block} * kNeighborCount + neighbor];
  }

  // Calls visit(particle, offset of its block from this one) for each particle in a block's
  // neighbourhood, in a fixed order.
  template <class Visit>
  SD_INLINE void ForEachNear(int32_t block, const Visit& visit) const {
    for (int neighbor = 0; neighbor < kNeighborCount; ++neighbor) {
      const int32_t other = Neighbor(block, neighbor);
      if (other == kNoBlock) continue;
      const Vec3f corner =
          Cast<float>(Vec3<int>{neighbor % 3 - 1, neighbor / 3 % 3 - 1, neighbor / 9 - 1} * width);
      for (int32_t i = starts[other], end = starts[other + 1]; i < end; ++i) visit(i, corner);
    }
  }
};

template <int W>
SD_INLINE Vec3f VectorOfLane(const Vec3<Wide<float, W>>& v, int lane) {
  return {LaneOf<W>(v.x, lane), LaneOf<W>(v.y, lane), LaneOf<W>(v.z, lane)};
}

// Particles or vertices, each given as its block and its position in that block.
struct PointView {
  Out<int32_t> block;
  VectorOut position;

  // Calls visit(block, mask) for each block that the lanes' points are in. The mask is 1 in the
  // lanes whose points are in that block, and 0 in the others.
  template <int W, class Visit>
  SD_INLINE void ForEachBlock(Lanes<W> at, const Visit& visit) const {
    const Wide<int32_t, W> blocks = at.Load(block);
    for (int lane = 0; lane < at.count; ++lane) {
      const int32_t lane_block = LaneOf<W>(blocks, lane);
      if (lane == 0 || lane_block != LaneOf<W>(blocks, lane - 1))
        visit(lane_block, blocks == lane_block ? Splat<W>(1) : Splat<W>(0));
    }
  }
};

}  // namespace spindrift::surfacing
