#include "gpu/device/cpu/run_sort.h"

#include <array>
#include <numeric>
#include <span>

#include <tbb/parallel_for.h>
#include <tbb/parallel_sort.h>

namespace spindrift {
namespace {

constexpr int kLowBits = 6;
constexpr uint64_t kLowValues = 1 << kLowBits;

}  // namespace

void RunSorter::Sort(const uint64_t* keys, const int32_t* values, uint64_t* sorted_keys,
                     int32_t* sorted_values, int32_t count) {
  runs_.clear();
  for (int32_t end = 0; end < count;) {
    const int32_t begin = end;
    const uint64_t high_bits = keys[begin] >> kLowBits;
    while (end < count && keys[end] >> kLowBits == high_bits) ++end;
    runs_.push_back({high_bits, begin, end});
  }
  tbb::parallel_sort(runs_.begin(), runs_.end(), [](const Run& a, const Run& b) {
    return a.high_bits != b.high_bits ? a.high_bits < b.high_bits : a.begin < b.begin;
  });

  buckets_.clear();
  const auto run_count = static_cast<int32_t>(runs_.size());
  for (int32_t run = 0, output = 0; run < run_count; ++run) {
    if (run == 0 || runs_[run].high_bits != runs_[run - 1].high_bits) {
      buckets_.push_back({run, output});
    }
    output += runs_[run].end - runs_[run].begin;
  }
  buckets_.push_back({run_count, count});

  tbb::parallel_for(size_t{0}, buckets_.size() - 1, [&](size_t bucket) {
    const std::span<const Run> runs(runs_.data() + buckets_[bucket].first_run,
                                    runs_.data() + buckets_[bucket + 1].first_run);
    std::array<int32_t, kLowValues> next{};
    for (const Run run : runs) {
      for (int32_t i = run.begin; i < run.end; ++i) ++next[keys[i] % kLowValues];
    }
    std::exclusive_scan(next.begin(), next.end(), next.begin(), buckets_[bucket].output);
    for (const Run run : runs) {
      for (int32_t i = run.begin; i < run.end; ++i) {
        const int32_t slot = next[keys[i] % kLowValues]++;
        sorted_keys[slot] = keys[i];
        sorted_values[slot] = values[i];
      }
    }
  });
}

}  // namespace spindrift
