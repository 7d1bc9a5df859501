// Kernels that sort particles into blocks, and add the blocks around those.
#pragma once

#include "gpu/surfacing/block_grid.h"

namespace spindrift::surfacing {

// Tallies, as its peak, one more than the number of a particle that is beyond the grid.
struct KeyParticles {
  In<Vec3f> positions;
  double block_metres;
  Out<BlockKey> keys;
  Out<int32_t> rows;

  SD_INLINE Tally operator()(int32_t i) const {
    const Vec3d place = Cast<double>(positions[i]) / block_metres;
    // The blocks around it, and those around them, need keys too.
    const bool fits = Abs(place.x) < kBlockShift - 3 && Abs(place.y) < kBlockShift - 3 &&
                      Abs(place.z) < kBlockShift - 3;
    BlockKey key = 0;
    for (int axis = 0; fits && axis < 3; ++axis)
      key += static_cast<BlockKey>(place[axis] + kBlockShift) * StepAlong(axis);
    keys.Set(i, key);
    rows.Set(i, i);
    return {.peak = fits ? 0 : i + 1};
  }
};

struct MarkNewKeys {
  In<BlockKey> keys;
  Out<int64_t> marks;

  SD_INLINE void operator()(int32_t i) const {
    marks.Set(i, i == 0 || keys[i] != keys[i - 1] ? 1 : 0);
  }
};

struct KeepMarkedKeys {
  In<BlockKey> keys;
  In<int64_t> offsets;
  Out<BlockKey> kept;

  SD_INLINE void operator()(int32_t i) const {
    if (offsets[i + 1] != offsets[i]) kept.Set(offsets[i], keys[i]);
  }
};

// Writes the keys three times over: a step back, as they are, and a step on.
struct SpreadKeys {
  In<BlockKey> keys;
  int32_t count;
  BlockKey step;
  Out<BlockKey> spread;
  Out<int32_t> rows;

  SD_INLINE void operator()(int32_t i) const {
    spread.Set(i, keys[i % count] + (i / count) * step - step);
    rows.Set(i, i);
  }
};

// Tallies the particles of the fullest block as its peak.
struct LinkBlocks {
  In<BlockKey> keys;
  int32_t count;
  In<BlockKey> particle_keys;
  int32_t particles;
  Out<int32_t> links, starts;

  SD_INLINE Tally operator()(int32_t block) const {
    for (int row = 0; row < 9; ++row) {
      const BlockKey first = keys[block] + row % 3 * StepAlong(1) + row / 3 * StepAlong(2) -
                             StepAlong(0) - StepAlong(1) - StepAlong(2);
      int32_t other = LowerBound(keys, count, first);
      for (int x = 0; x < 3; ++x) {
        const bool exists = other < count && keys[other] == first + x;
        links.Set(int64_t{block} * kSides + row * 3 + x, exists ? other++ : kNoBlock);
      }
    }
    const int32_t start = LowerBound(particle_keys, particles, keys[block]);
    starts.Set(block, start);
    if (block == 0) starts.Set(count, particles);
    int32_t end = start;
    while (end < particles && particle_keys[end] == keys[block]) ++end;
    return {.peak = end - start};
  }
};

struct PlaceParticles {
  BlockGrid grid;
  In<Vec3f> positions;
  In<int32_t> rows;
  double voxel_metres;
  PointView particles;

  SD_INLINE void operator()(int32_t block) const {
    const Vec3d corner = Cast<double>(BlockOf(grid.keys[block]) * grid.width);
    for (int32_t i = grid.starts[block]; i < grid.starts[block + 1]; ++i) {
      particles.block.Set(i, block);
      particles.place.Set(i, Cast<float>(Cast<double>(positions[rows[i]]) / voxel_metres - corner));
    }
  }
};

}  // namespace spindrift::surfacing
