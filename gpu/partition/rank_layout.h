// The initial distribution of particles over the ranks.
#pragma once

#include <cstdint>

namespace spindrift {

// Particles are distributed block-cyclically by id, so that no rank needs to see them all. The
// first migration then sends each to its owner.
struct RankLayout {
  // This many consecutive ids go to one rank.
  static constexpr int64_t kIdsPerBlock = 256;

  int rank = 0;
  int ranks = 1;

  int RankOf(int64_t id) const {
    return static_cast<int>(static_cast<uint64_t>(id) / kIdsPerBlock %
                            static_cast<uint64_t>(ranks));
  }
  bool Has(int64_t id) const { return ranks == 1 || RankOf(id) == rank; }
};

}  // namespace spindrift
