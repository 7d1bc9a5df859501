#include "client/cache/volume.h"

#include <cmath>

namespace spindrift::client {
namespace {

constexpr int kMaxVoxelsAcross = 8;
constexpr int32_t kWithinBlock = Volume::kBlockSide - 1;

// A particle's quadratic B-spline weights for the voxels along one axis.
struct AxisWeights {
  // `centre` and `width` are in voxels.
  AxisWeights(double centre, double width)
      : first(static_cast<int32_t>(std::ceil(centre - 1.5 * width))) {
    float sum = 0;
    for (; first + count < centre + 1.5 * width; ++count) {
      const double q = std::abs(first + count - centre) / width;
      sum += weights[count] =
          static_cast<float>(q < 0.5 ? 0.75 - q * q : 0.5 * (1.5 - q) * (1.5 - q));
    }
    for (int i = 0; i < count; ++i) weights[i] /= sum;
  }

  int32_t first;
  int count = 0;
  std::array<float, 3 * kMaxVoxelsAcross + 1> weights;
};

// Caches one block for each cell of a 2 x 2 x 2 group, which is all that most particles touch.
class BlockCache {
 public:
  explicit BlockCache(Volume& volume) : volume_(volume) {}

  // The next voxels along z follow the result in memory, up to the end of the block.
  Volume::Voxel* At(int32_t x, int32_t y, int32_t z) {
    constexpr int kBits = Volume::kBlockBits;
    const Volume::Coordinates corner = {x & ~kWithinBlock, y & ~kWithinBlock, z & ~kWithinBlock};
    auto& [known, block] =
        recent_[(x >> kBits & 1) << 2 | (y >> kBits & 1) << 1 | (z >> kBits & 1)];
    if (block == nullptr || corner[0] != known[0] || corner[1] != known[1] ||
        corner[2] != known[2]) {
      std::unique_ptr<Volume::Block>& found = volume_.blocks[corner];
      if (!found) found = std::make_unique<Volume::Block>();
      block = found.get();
      known = corner;
    }
    return &(
        *block)[(x & kWithinBlock) << 2 * kBits | (y & kWithinBlock) << kBits | (z & kWithinBlock)];
  }

 private:
  Volume& volume_;
  std::array<std::pair<Volume::Coordinates, Volume::Block*>, 8> recent_ = {};
};

// `total` holds the particle's volume and momentum, with the volume in voxels.
void Deposit(const AxisWeights& x, const AxisWeights& y, const AxisWeights& z,
             const Volume::Voxel total, BlockCache& blocks) {
  for (int i = 0; i < x.count; ++i) {
    for (int j = 0; j < y.count; ++j) {
      const float row = x.weights[i] * y.weights[j];
      Volume::Voxel* voxel = nullptr;
      for (int k = 0; k < z.count; ++k, ++voxel) {
        if (k == 0 || ((z.first + k) & kWithinBlock) == 0)
          voxel = blocks.At(x.first + i, y.first + j, z.first + k);
        const float weight = row * z.weights[k];
        *voxel = {voxel->density + weight * total.density,
                  {voxel->velocity[0] + weight * total.velocity[0],
                   voxel->velocity[1] + weight * total.velocity[1],
                   voxel->velocity[2] + weight * total.velocity[2]}};
      }
    }
  }
}

}  // namespace

absl::StatusOr<Volume> Volume::Of(const PointCloud& cloud, double voxel_size) {
  const std::span<const float> positions = cloud.Values<float>("position", 3);
  const std::span<const float> velocities = cloud.Values<float>("velocity", 3);
  const std::span<const float> radii = cloud.Values<float>("radius", 1);
  Volume volume;
  BlockCache blocks(volume);
  for (size_t i = 0; i < radii.size(); ++i) {
    const double diameter = std::max(2 * radii[i] / voxel_size, 0.0);
    const double at[] = {positions[3 * i] / voxel_size, positions[3 * i + 1] / voxel_size,
                         positions[3 * i + 2] / voxel_size};
    if (diameter > kMaxVoxelsAcross * (1 + 1e-6)) {
      return absl::InvalidArgumentError(
          "a particle is more than 8 voxels across; raise --voxel-size");
    }
    if (!(std::max({std::abs(at[0]), std::abs(at[1]), std::abs(at[2])}) < 1 << 30)) {
      return absl::InvalidArgumentError(
          "a particle is over a billion voxels from the origin; raise --voxel-size");
    }
    const double width = std::clamp<double>(diameter, 1, kMaxVoxelsAcross);
    Voxel total{static_cast<float>(diameter * diameter * diameter)};
    for (int axis = 0; axis < 3 && !velocities.empty(); ++axis)
      total.velocity[axis] = total.density * velocities[3 * i + axis];
    Deposit(AxisWeights(at[0], width), AxisWeights(at[1], width), AxisWeights(at[2], width), total,
            blocks);
  }
  for (const auto& [corner, block] : volume.blocks) {
    for (Voxel& voxel : *block) {
      for (float& part : voxel.velocity) part = voxel.density > 0 ? part / voxel.density : 0;
    }
  }
  return volume;
}

}  // namespace spindrift::client
