#include "gpu/partition/cuts.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace spindrift {
namespace {

// Moving the cuts costs a sync and some migration, so a smaller imbalance than this is left alone.
constexpr double kMinImbalance = 1.01;
// A cut can be off by half a cube, so this many cubes keep the imbalance to about 1%.
constexpr int64_t kMinCubesPerPartition = 48;
constexpr int64_t kParticlesPerBlock = 512;

}  // namespace

std::vector<CellKey> EvenCuts(std::vector<CellKey> sample, int partitions) {
  std::vector<CellKey> ends(partitions, kNoCell);
  std::ranges::sort(sample);
  for (int i = 1; i < partitions && !sample.empty(); ++i)
    ends[i - 1] = sample[sample.size() * i / partitions];
  return ends;
}

void AlignCuts(int64_t particles_each, std::vector<CellKey>& ends) {
  int bits = kPathBits;
  for (int64_t in_cube = 8 * kParticlesPerBlock; in_cube * kMinCubesPerPartition <= particles_each;
       in_cube *= 8)
    bits += 3;
  for (CellKey& end : ends) {
    if (end != kNoCell) end = (end + (CellKey{1} << (bits - 1))) >> bits << bits;
  }
}

double ImbalanceOf(std::span<const int64_t> counts) {
  const int64_t total = std::reduce(counts.begin(), counts.end());
  if (total == 0) return 1;
  return static_cast<double>(std::ranges::max(counts) * std::ssize(counts)) /
         static_cast<double>(total);
}

std::vector<int64_t> ShiftedCuts(std::span<const int64_t> counts) {
  if (ImbalanceOf(counts) < kMinImbalance) return {};
  const int64_t total = std::reduce(counts.begin(), counts.end());
  std::vector<int64_t> targets;
  int64_t before = 0;
  for (int64_t i = 1; i < std::ssize(counts); ++i) {
    before += counts[i - 1];
    const int64_t gap = total * i / std::ssize(counts) - before;
    // A cut moves by at most an eighth of the mean count, or by a quarter of its distance from the
    // target if that is more.
    const int64_t max_shift = std::max(total / std::ssize(counts) / 8 + 1, std::abs(gap) / 4);
    targets.push_back(before + std::clamp(gap, -max_shift, max_shift));
  }
  return targets;
}

}  // namespace spindrift
