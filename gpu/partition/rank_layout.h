#pragma once

#include <cstdint>

namespace spindrift {

// Which particles a rank starts with. They are dealt by id, so that no rank needs to see them all;
// the first migration then sends each to its owner.
struct RankLayout {
  // Consecutive ids that go to one rank.
  static constexpr int64_t kRun = 256;

  int rank = 0;
  int ranks = 1;

  int RankOf(int64_t id) const {
    return static_cast<int>(static_cast<uint64_t>(id) / kRun % static_cast<uint64_t>(ranks));
  }
  bool Has(int64_t id) const { return ranks == 1 || RankOf(id) == rank; }
};

}  // namespace spindrift
