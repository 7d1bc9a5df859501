#include "proto/codec/stable_subset.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace spindrift::wire {
namespace {

// This is SplitMix64's finaliser (Steele, Lea and Flood 2014). It is a bijection, so ids never
// collide.
uint64_t HashId(int64_t id) {
  auto bits = static_cast<uint64_t>(id);
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// Returns the hash that has `index` lower ones. A histogram of the top bits leaves few to compare.
uint64_t NthHash(std::span<const int64_t> ids, int64_t index) {
  constexpr int kShift = 54;
  std::array<uint32_t, 1 << (64 - kShift)> counts = {};
  for (const int64_t id : ids) ++counts[HashId(id) >> kShift];
  uint64_t bucket = 0;
  while (index >= counts[bucket]) index -= counts[bucket++];
  std::vector<uint64_t> hashes;
  for (const int64_t id : ids) {
    if (HashId(id) >> kShift == bucket) hashes.push_back(HashId(id));
  }
  std::nth_element(hashes.begin(), hashes.begin() + index, hashes.end());
  return hashes[index];
}

}  // namespace

std::vector<uint32_t> StableSubset(std::span<const int64_t> ids, int64_t max_count) {
  if (max_count >= std::ssize(ids)) return AllOf(std::ssize(ids));
  const uint64_t limit = NthHash(ids, max_count);
  // There is one spare element, so that the branch-free loop can store before it decides.
  std::vector<uint32_t> chosen(max_count + 1);
  size_t count = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    chosen[count] = static_cast<uint32_t>(i);
    count += HashId(ids[i]) < limit ? 1 : 0;
  }
  chosen.resize(count);
  return chosen;
}

std::vector<uint32_t> AllOf(int64_t count) {
  std::vector<uint32_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace spindrift::wire
