#include "client/cache/volume.h"

#include <cmath>

namespace spindrift::client {
namespace {

constexpr int kMostVoxelsAcross = 8;
constexpr int32_t kWithinBlock = Volume::kBlockSide - 1;

// A particle's share of each voxel along one axis.
struct Spread {
  // Both are in voxels.
  Spread(double centre, double width)
      : first(static_cast<int32_t>(std::ceil(centre - 1.5 * width))) {
    float sum = 0;
    for (; first + count < centre + 1.5 * width; ++count) {
      const double q = std::abs(first + count - centre) / width;
      sum += shares[count] =
          static_cast<float>(q < 0.5 ? 0.75 - q * q : 0.5 * (1.5 - q) * (1.5 - q));
    }
    for (int i = 0; i < count; ++i) shares[i] /= sum;
  }

  int32_t first;
  int count = 0;
  std::array<float, 3 * kMostVoxelsAcross + 1> shares;
};

// Remembers the last block, since the next voxel is mostly in it.
class Cursor {
 public:
  explicit Cursor(Volume& volume) : volume_(volume) {}

  Volume::Voxel& At(int32_t x, int32_t y, int32_t z) {
    const Volume::Coordinates corner = {x & ~kWithinBlock, y & ~kWithinBlock, z & ~kWithinBlock};
    if (block_ == nullptr || corner[0] != corner_[0] || corner[1] != corner_[1] ||
        corner[2] != corner_[2]) {
      std::unique_ptr<Volume::Block>& block = volume_.blocks[corner];
      if (!block) block = std::make_unique<Volume::Block>();
      block_ = block.get();
      corner_ = corner;
    }
    return (*block_)[(x & kWithinBlock) << 2 * Volume::kBlockBits |
                     (y & kWithinBlock) << Volume::kBlockBits | (z & kWithinBlock)];
  }

 private:
  Volume& volume_;
  Volume::Block* block_ = nullptr;
  Volume::Coordinates corner_ = {};
};

void Deposit(const std::array<Spread, 3>& spreads, float filled, const float* velocity,
             Cursor& cursor) {
  const auto& [x, y, z] = spreads;
  for (int i = 0; i < x.count; ++i) {
    for (int j = 0; j < y.count; ++j) {
      const float row = filled * x.shares[i] * y.shares[j];
      for (int k = 0; k < z.count; ++k) {
        Volume::Voxel& voxel = cursor.At(x.first + i, y.first + j, z.first + k);
        const float share = row * z.shares[k];
        voxel.density += share;
        for (int axis = 0; axis < 3; ++axis) voxel.velocity[axis] += share * velocity[axis];
      }
    }
  }
}

}  // namespace

absl::StatusOr<Volume> Volume::Of(const Cloud& cloud, double voxel_size) {
  constexpr float kRest[3] = {};
  const std::span<const float> positions = cloud.Values<float>("position", 3);
  const std::span<const float> velocities = cloud.Values<float>("velocity", 3);
  const std::span<const float> radii = cloud.Values<float>("radius", 1);
  Volume volume;
  Cursor cursor(volume);
  for (size_t i = 0; i < radii.size(); ++i) {
    const double across = std::max(2 * radii[i] / voxel_size, 0.0);
    const double at[] = {positions[3 * i] / voxel_size, positions[3 * i + 1] / voxel_size,
                         positions[3 * i + 2] / voxel_size};
    if (across > kMostVoxelsAcross * (1 + 1e-6)) {
      return absl::InvalidArgumentError(
          "a particle is more than 8 voxels across; raise --voxel-size");
    }
    if (!(std::max({std::abs(at[0]), std::abs(at[1]), std::abs(at[2])}) < 1 << 30)) {
      return absl::InvalidArgumentError(
          "a particle is over a billion voxels from the origin; raise --voxel-size");
    }
    const double width = std::clamp<double>(across, 1, kMostVoxelsAcross);
    Deposit({Spread(at[0], width), Spread(at[1], width), Spread(at[2], width)},
            static_cast<float>(across * across * across),
            velocities.empty() ? kRest : &velocities[3 * i], cursor);
  }
  for (const auto& [corner, block] : volume.blocks) {
    for (Voxel& voxel : *block) {
      for (float& part : voxel.velocity) part = voxel.density > 0 ? part / voxel.density : 0;
    }
  }
  return volume;
}

}  // namespace spindrift::client
