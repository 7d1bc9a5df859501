// A stable sort for keys that are nearly in order, as cell keys are from one step to the next.
//
// Adjacent keys mostly differ only in their low six bits. Runs of such keys are sorted as units,
// which leaves far fewer things to compare than there are keys. A counting sort on the low bits
// then finishes each bucket of runs. For keys in random order, the cost is that of a comparison
// sort.
#pragma once

#include <cstdint>
#include <vector>

namespace spindrift {

class RunSorter {
 public:
  // Runs on the calling thread's TBB arena.
  void Sort(const uint64_t* keys, const int32_t* values, uint64_t* sorted_keys,
            int32_t* sorted_values, int32_t count);

 private:
  struct Run {
    uint64_t high_bits;
    int32_t begin, end;
  };
  // The runs that have the same high bits, and the output index of their first key.
  struct Bucket {
    int32_t first_run;
    int32_t output;
  };

  std::vector<Run> runs_;
  std::vector<Bucket> buckets_;
};

}  // namespace spindrift
