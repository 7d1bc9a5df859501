// Splats particles onto a sparse grid of voxels.
#pragma once

#include <memory>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "client/cache/point_cloud.h"

namespace spindrift::client {

// A voxel's centre is at its coordinates times the voxel size.
struct Volume {
  using Coordinates = std::array<int32_t, 3>;
  static constexpr int kBlockBits = 3;
  static constexpr int kBlockSide = 1 << kBlockBits;

  struct Voxel {
    // The fraction of the voxel that particles fill. Each counts as a cube as wide as its diameter.
    float density;
    // The mean velocity of those particles.
    std::array<float, 3> velocity;
  };
  // z runs fastest, and x slowest.
  using Block = std::array<Voxel, kBlockSide * kBlockSide * kBlockSide>;

  // Each particle is a quadratic B-spline, scaled to its diameter or to one voxel, whichever is
  // larger. The particles' volume and momentum are conserved. The cloud must have radii.
  static absl::StatusOr<Volume> Of(const PointCloud& cloud, double voxel_size);

  // The key is the block's min corner.
  absl::flat_hash_map<Coordinates, std::unique_ptr<Block>> blocks;
};

}  // namespace spindrift::client
