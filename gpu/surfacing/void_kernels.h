// Fills the voids that chance leaves among unevenly spaced particles, which would otherwise be
// meshed as bubbles and pits.
#pragma once

#include "gpu/surfacing/march_kernels.h"

namespace spindrift::surfacing {

// One axis of a box blur of the field. The pass along z raises the field to the blurred field less
// a margin, which changes nothing at a flat or convex surface.
struct BlurField {
  // The widest block, at the finest voxel size and the most smoothing.
  static constexpr int kMaxWidth = 24;
  // A smaller margin fills more voids, but swells the liquid where its surface is rough.
  static constexpr float kMargin = 0.07F;
  // A sample below this is beyond the blobs and is not raised, so the surface stays in the grid.
  static constexpr float kMinField = 1e-3F;
  // Samples count as at most this, so that crowded particles do not push the surface outwards.
  static constexpr float kMaxField = 1.5F;

  SampledField source;
  int32_t axis;
  // Half the box's width, in samples. It is at most the block's width.
  int32_t reach;
  Out<float> result;

  SD_INLINE void operator()(int32_t block) const {
    const BlockGrid& grid = source.grid;
    if (grid.is_interior[block] != 0) return;
    const int32_t width = grid.width, strides[] = {1, width, grid.layer_stride};
    const int32_t along = strides[axis], apart = axis == 0 ? 1 : axis == 1 ? 3 : 9;
    const int32_t before = grid.Neighbor(block, kCentreNeighbor - apart);
    const int32_t after = grid.Neighbor(block, kCentreNeighbor + apart);
    const float scale = 1 / static_cast<float>(2 * reach + 1);
    for (int32_t u = 0; u < width; ++u) {
      for (int32_t v = 0; v < width; ++v) {
        const int32_t first = u * strides[(axis + 2) % 3] + v * strides[(axis + 1) % 3];
        float line[3 * kMaxWidth];
        Read(before, first + (width - reach) * along, along, reach, line);
        Read(block, first, along, width, line + reach);
        Read(after, first, along, reach, line + reach + width);
        float sum = 0;
        for (int32_t i = 0; i < 2 * reach; ++i) sum += line[i];
        for (int32_t i = 0; i < width; ++i) {
          const int32_t index = block * width * grid.layer_stride + first + i * along;
          sum += line[i + 2 * reach];
          if (axis < 2) {
            result.Set(index, sum * scale);
          } else if (result[index] > kMinField) {
            result.Set(index, Max(result[index], sum * scale - kMargin));
          }
          sum -= line[i];
        }
      }
    }
  }

 private:
  SD_INLINE void Read(int32_t block, int32_t first, int32_t stride, int32_t count,
                      float* values) const {
    const BlockGrid& grid = source.grid;
    const bool is_sampled = block != kNoBlock && grid.is_interior[block] == 0;
    const float constant = block == kNoBlock ? 0.0F : 1.0F;
    const int32_t start = block * grid.width * grid.layer_stride + first;
    for (int32_t i = 0; i < count; ++i) {
      values[i] = is_sampled ? Min(source.values[start + i * stride], kMaxField) : constant;
    }
  }
};

}  // namespace spindrift::surfacing
