// A stable sort for keys that cluster, as cell keys do from one step to the next.
//
// A bucket is the keys that differ only in their low six bits, such as those of a block of cells.
// The input is cut into chunks, and a run is what one chunk holds of one bucket; its keys need not
// be adjacent. Runs are sorted as units, which leaves far fewer things to compare than there are
// keys. A counting sort on the low bits then finishes each bucket. For keys in random order, the
// cost is that of a comparison sort.
#pragma once

#include <cstdint>
#include <vector>

namespace spindrift {

class RunSorter {
 public:
  // Runs on the calling thread's TBB arena. The outputs also serve as scratch space, so they must
  // not overlap the inputs.
  void Sort(const uint64_t* keys, const int32_t* values, uint64_t* sorted_keys,
            int32_t* sorted_values, int32_t count);

 private:
  struct Run {
    uint64_t high_bits;
    // Runs are numbered chunk by chunk, so ordering a bucket's runs by number keeps the sort
    // stable.
    int32_t number;
    int32_t size;
  };

  std::vector<Run> runs_;
  // The number of each chunk's first run, followed by the total.
  std::vector<int32_t> first_runs_;
  // By run number, the output index of the run's first key.
  std::vector<int32_t> outputs_;
};

}  // namespace spindrift
