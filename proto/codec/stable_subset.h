// A choice of particles that does not flicker. Each id has a fixed rank in a scrambled order, and
// the lowest ranks are chosen. So the choice ignores the particles' order, a smaller one is part of
// a larger, and a birth or a death changes at most one other member.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace spindrift::wire {

// The places of `most` of the ids, or of all where there are fewer, in ascending order.
std::vector<uint32_t> StableSubset(std::span<const int64_t> ids, int64_t most);

// The places from zero to `count` - 1.
std::vector<uint32_t> AllOf(int64_t count);

}  // namespace spindrift::wire
