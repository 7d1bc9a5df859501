// Particles spread onto a sparse grid of voxels.
#pragma once

#include <memory>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "client/cache/cloud.h"

namespace spindrift::client {

// A voxel's centre is at its coordinates times the voxel size.
struct Volume {
  using Coordinates = std::array<int32_t, 3>;
  static constexpr int kBlockBits = 3;
  static constexpr int kBlockSide = 1 << kBlockBits;

  struct Voxel {
    // The share of it that particles fill, each being a cube as wide as itself.
    float density;
    // Their mean.
    std::array<float, 3> velocity;
  };
  // z runs fastest, and x slowest.
  using Block = std::array<Voxel, kBlockSide * kBlockSide * kBlockSide>;

  // Each particle is a quadratic B-spline, scaled to its diameter or to a voxel, whichever is more.
  // The particles' volume and momentum are kept. The cloud must have radii.
  static absl::StatusOr<Volume> Of(const Cloud& cloud, double voxel_size);

  // By their least corners.
  absl::flat_hash_map<Coordinates, std::unique_ptr<Block>> blocks;
};

}  // namespace spindrift::client
