// Chooses a subset of particles that does not flicker from frame to frame. Each id is hashed, and
// the particles with the lowest hashes are chosen. So the subset does not depend on the particles'
// order, a smaller subset is contained in a larger one, and a birth or a death changes at most one
// other member.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace spindrift::wire {

// Returns the indices of `max_count` of the ids, or of all if there are fewer, in ascending order.
std::vector<uint32_t> StableSubset(std::span<const int64_t> ids, int64_t max_count);

// Returns the indices from zero to `count` - 1.
std::vector<uint32_t> AllOf(int64_t count);

}  // namespace spindrift::wire
