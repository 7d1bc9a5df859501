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

// An item is a run of blocks. Their neighbours come in their own order, so one search serves them
// all.
struct LinkBlocks {
  static constexpr int32_t kRun = 32;

  In<BlockKey> keys;
  int32_t count;
  In<BlockKey> particle_keys;
  int32_t particles;
  Out<int32_t> links, starts;

  SD_INLINE void operator()(int32_t run) const {
    const int32_t begin = run * kRun, end = Min(begin + kRun, count);
    for (int row = 0; row < 9; ++row) {
      const BlockKey offset = row % 3 * StepAlong(1) + row / 3 * StepAlong(2) - StepAlong(0) -
                              StepAlong(1) - StepAlong(2);
      int32_t first = LowerBound(keys, count, keys[begin] + offset);
      for (int32_t block = begin; block < end; ++block) {
        while (first < count && keys[first] < keys[block] + offset) ++first;
        for (int32_t x = 0, other = first; x < 3; ++x) {
          const bool exists = other < count && keys[other] == keys[block] + offset + x;
          links.Set(int64_t{block} * kSides + row * 3 + x, exists ? other++ : kNoBlock);
        }
      }
    }
    int32_t start = LowerBound(particle_keys, particles, keys[begin]);
    for (int32_t block = begin; block < end; ++block) {
      while (start < particles && particle_keys[start] < keys[block]) ++start;
      starts.Set(block, start);
    }
    if (end == count) starts.Set(count, particles);
  }
};

// Tallies the particles of the fullest block as its peak.
struct FindDeepBlocks {
  BlockGrid grid;
  // In the blocks around one that is deep, none of which is empty.
  int32_t min_particles;
  Out<int32_t> is_deep;

  SD_INLINE Tally operator()(int32_t block) const {
    const int32_t own = grid.starts[block + 1] - grid.starts[block];
    int32_t around = 0, fewest = own;
    for (int side = 0; fewest > 0 && side < kSides; ++side) {
      const int32_t other = grid.Link(block, side);
      const int32_t particles = grid.starts[other + 1] - grid.starts[other];
      around += particles;
      fewest = Min(fewest, particles);
    }
    is_deep.Set(block, fewest > 0 && around >= min_particles ? 1 : 0);
    return {.peak = own};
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
