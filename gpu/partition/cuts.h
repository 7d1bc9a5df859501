// Where the partitions' ranges of cells end. No result depends on it.
#pragma once

#include <span>
#include <vector>

#include "gpu/neighbors/cell_key.h"

namespace spindrift {

// One past the last cell of each partition, from the quantiles of a sample of the particles' cells.
std::vector<CellKey> EvenCuts(std::vector<CellKey> sample, int partitions);

// The largest of the partitions' counts, over their mean. One where they are all empty.
double ImbalanceOf(std::span<const int64_t> counts);

// For each cut but the last, how many particles should lie before it after one more shift towards
// equal shares. They never fall from one cut to the next. Empty where the shares are near enough.
std::vector<int64_t> ShiftedCuts(std::span<const int64_t> counts);

}  // namespace spindrift
