// Load balancing: chooses the cuts, which are the ends of the partitions' ranges of cells. No
// simulated result depends on them.
#pragma once

#include <span>
#include <vector>

#include "gpu/neighbors/cell_key.h"

namespace spindrift {

// Returns the end (one past the last cell) of each partition, from the quantiles of a sample of the
// particles' cell keys.
std::vector<CellKey> EvenCuts(std::vector<CellKey> sample, int partitions);

// Moves each cut to the nearest boundary between blocks. Partitions that have many particles each
// are cut between cubes of 8 or 64 blocks, which lets more levels of a multigrid be cut with them.
void AlignCuts(int64_t particles_each, std::vector<CellKey>& ends);

// The largest of the partitions' particle counts, divided by their mean. It is 1 if all are empty.
double ImbalanceOf(std::span<const int64_t> counts);

// Moves the cuts one increment towards equal counts. For each cut but the last, it returns how many
// particles should lie before that cut. The numbers never decrease from one cut to the next. The
// result is empty if the counts are already nearly equal.
std::vector<int64_t> ShiftedCuts(std::span<const int64_t> counts);

}  // namespace spindrift
