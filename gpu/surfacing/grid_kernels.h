// Kernels that sort the particles into blocks, and then add the empty blocks around those.
#pragma once

#include "gpu/surfacing/block_grid.h"

namespace spindrift::surfacing {

// Computes each particle's block key. If any particle is outside the grid's range, the tally's peak
// is that particle's index plus one.
struct ComputeBlockKeys {
  In<Vec3f> positions;
  double block_metres;
  Out<BlockKey> keys;
  Out<int32_t> source_indices;

  SD_INLINE Tally operator()(int32_t i) const {
    const Vec3d position = Cast<double>(positions[i]) / block_metres;
    // The block's neighbours, and their neighbours, need valid keys too.
    const bool fits = Abs(position.x) < kBlockShift - 3 && Abs(position.y) < kBlockShift - 3 &&
                      Abs(position.z) < kBlockShift - 3;
    BlockKey key = 0;
    for (int axis = 0; fits && axis < 3; ++axis)
      key += static_cast<BlockKey>(position[axis] + kBlockShift) * StepAlong(axis);
    keys.Set(i, key);
    source_indices.Set(i, i);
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

// Dilates the set of blocks along one axis. It writes each key three times: one block back,
// unchanged, and one block on.
struct DilateKeys {
  In<BlockKey> keys;
  int32_t count;
  BlockKey step;
  Out<BlockKey> dilated;
  Out<int32_t> source_indices;

  SD_INLINE void operator()(int32_t i) const {
    dilated.Set(i, keys[i % count] + (i / count) * step - step);
    source_indices.Set(i, i);
  }
};

// Finds each block's neighbours and its first particle. One work item is a run of consecutive
// blocks. Their neighbours' keys ascend as their own do, so one binary search serves the whole run.
struct LinkBlocks {
  static constexpr int32_t kRun = 32;

  In<BlockKey> keys;
  int32_t count;
  In<BlockKey> particle_keys;
  int32_t particles;
  Out<int32_t> neighbors, starts;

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
          neighbors.Set(int64_t{block} * kNeighborCount + row * 3 + x, exists ? other++ : kNoBlock);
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

// Marks the interior blocks. The tally's peak is the number of particles in the fullest block.
struct FindInteriorBlocks {
  BlockGrid grid;
  // A block is interior if its neighbourhood has at least this many particles, and no empty block.
  int32_t min_particles;
  Out<int32_t> is_interior;

  SD_INLINE Tally operator()(int32_t block) const {
    const int32_t own_count = grid.starts[block + 1] - grid.starts[block];
    int32_t total = 0, min_count = own_count;
    for (int neighbor = 0; min_count > 0 && neighbor < kNeighborCount; ++neighbor) {
      const int32_t other = grid.Neighbor(block, neighbor);
      const int32_t particles = grid.starts[other + 1] - grid.starts[other];
      total += particles;
      min_count = Min(min_count, particles);
    }
    is_interior.Set(block, min_count > 0 && total >= min_particles ? 1 : 0);
    return {.peak = own_count};
  }
};

// Converts the sorted particles' positions to voxels from the first sample of their block.
struct LocalizeParticles {
  BlockGrid grid;
  In<Vec3f> positions;
  In<int32_t> source_indices;
  double voxel_metres;
  PointView particles;

  SD_INLINE void operator()(int32_t block) const {
    const Vec3d corner = Cast<double>(BlockOf(grid.keys[block]) * grid.width);
    for (int32_t i = grid.starts[block]; i < grid.starts[block + 1]; ++i) {
      particles.block.Set(i, block);
      particles.position.Set(
          i, Cast<float>(Cast<double>(positions[source_indices[i]]) / voxel_metres - corner));
    }
  }
};

}  // namespace spindrift::surfacing
