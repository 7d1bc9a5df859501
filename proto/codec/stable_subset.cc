#include "proto/codec/stable_subset.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace spindrift::wire {
namespace {

// This is SplitMix64's finaliser (Steele, Lea and Flood 2014). It is a bijection, so ids never
// collide.
uint64_t Rank(int64_t id) {
  auto bits = static_cast<uint64_t>(id);
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// Returns the hash that has `index` lower ones. A histogram of the top bits leaves few to compare.
uint64_t RankAt(std::span<const int64_t> ids, int64_t place) {
  constexpr int kShift = 54;
  std::array<uint32_t, 1 << (64 - kShift)> counts = {};
  for (const int64_t id : ids) ++counts[Rank(id) >> kShift];
  uint64_t bucket = 0;
  while (place >= counts[bucket]) place -= counts[bucket++];
  std::vector<uint64_t> ranks;
  for (const int64_t id : ids) {
    if (Rank(id) >> kShift == bucket) ranks.push_back(Rank(id));
  }
  std::nth_element(ranks.begin(), ranks.begin() + place, ranks.end());
  return ranks[place];
}

}  // namespace

std::vector<uint32_t> StableSubset(std::span<const int64_t> ids, int64_t most) {
  if (most >= std::ssize(ids)) return AllOf(std::ssize(ids));
  const uint64_t limit = RankAt(ids, most);
  // There is one spare element, so that the branch-free loop can store before it decides.
  std::vector<uint32_t> chosen(most + 1);
  size_t count = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    chosen[count] = static_cast<uint32_t>(i);
    count += Rank(ids[i]) < limit ? 1 : 0;
  }
  chosen.resize(count);
  return chosen;
}

std::vector<uint32_t> AllOf(int64_t count) {
  std::vector<uint32_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace spindrift::wire
