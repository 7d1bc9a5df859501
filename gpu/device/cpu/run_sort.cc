#include "gpu/device/cpu/run_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include <tbb/parallel_for.h>
#include <tbb/parallel_sort.h>

namespace spindrift {
namespace {

constexpr int kLowBits = 6;
constexpr uint64_t kLowValues = 1 << kLowBits;
// The keys in a chunk. Longer chunks have fewer runs for each key, but share out less evenly.
constexpr int32_t kChunkKeys = 8192;
// A chunk's scratch word i holds the run of key i, and above these bits the size of run i.
constexpr int kRunBits = 16;
constexpr int32_t kRunMask = (1 << kRunBits) - 1;
// A bucket with fewer keys than this is not worth the fixed cost of a counting sort.
constexpr size_t kMinCountedKeys = 12;

// Finds a chunk's runs with a hash table, and returns how many there are. Each run's high bits go
// in `high_bits`, and the scratch words in `words`.
int32_t FindRuns(std::span<const uint64_t> keys, uint64_t* high_bits, int32_t* words) {
  constexpr uint16_t kEmpty = UINT16_MAX;
  constexpr uint64_t kFibonacciMultiplier = 0x9E3779B97F4A7C15;
  std::array<uint16_t, size_t{2} * kChunkKeys> table;
  std::array<int32_t, kChunkKeys> sizes;
  const size_t slots = std::bit_ceil(2 * keys.size());
  const int shift = 64 - std::countr_zero(slots);
  std::fill_n(table.begin(), slots, kEmpty);
  int32_t runs = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    const uint64_t high = keys[i] >> kLowBits;
    size_t slot = high * kFibonacciMultiplier >> shift;
    while (table[slot] != kEmpty && high_bits[table[slot]] != high) slot = (slot + 1) & (slots - 1);
    if (table[slot] == kEmpty) [[unlikely]] {
      high_bits[runs] = high;
      sizes[runs] = 0;
      table[slot] = static_cast<uint16_t>(runs++);
    }
    ++sizes[words[i] = table[slot]];
  }
  for (int32_t run = 0; run < runs; ++run) words[run] |= sizes[run] << kRunBits;
  return runs;
}

// Moves a chunk's pairs to their buckets. A packed pair is the value, above the key's low bits.
void PackIntoBuckets(std::span<const uint64_t> keys, const int32_t* values, const int32_t* words,
                     std::span<const int32_t> outputs, uint64_t* packed) {
  std::array<int32_t, kChunkKeys> next;
  std::ranges::copy(outputs, next.begin());
  for (size_t i = 0; i < keys.size(); ++i) {
    packed[next[words[i] & kRunMask]++] =
        uint64_t{static_cast<uint32_t>(values[i])} << 32 | keys[i] % kLowValues;
  }
}

// Sorts a bucket's packed pairs, and unpacks them into `values` and into their own place.
void FinishBucket(uint64_t high_bits, std::span<uint64_t> pairs, int32_t* values) {
  const uint64_t base = high_bits << kLowBits;
  if (pairs.size() < kMinCountedKeys) {
    for (size_t i = 0; i < pairs.size(); ++i) {
      const uint64_t pair = pairs[i];
      const uint64_t key = base | pair % kLowValues;
      size_t at = i;
      for (; at > 0 && pairs[at - 1] > key; --at) {
        pairs[at] = pairs[at - 1];
        values[at] = values[at - 1];
      }
      pairs[at] = key;
      values[at] = static_cast<int32_t>(pair >> 32);
    }
    return;
  }
  std::array<uint32_t, kLowValues> next{};
  for (const uint64_t pair : pairs) ++next[pair % kLowValues];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  for (const uint64_t pair : pairs)
    values[next[pair % kLowValues]++] = static_cast<int32_t>(pair >> 32);
  // Equal keys are written this many at a time, and the next key overwrites the excess. The loop's
  // length then seldom varies, so its branch is predicted.
  constexpr size_t kStride = 16;
  for (size_t low = 0, at = 0; low < kLowValues; at = next[low++]) {
    for (; at < next[low] && at + kStride <= pairs.size(); at += kStride) {
#pragma GCC unroll 16
      for (size_t n = 0; n < kStride; ++n) pairs[at + n] = base | low;
    }
    for (; at < next[low]; ++at) pairs[at] = base | low;
  }
}

}  // namespace

void RunSorter::Sort(const uint64_t* keys, const int32_t* values, uint64_t* sorted_keys,
                     int32_t* sorted_values, int32_t count) {
  const auto chunks = static_cast<int32_t>((int64_t{count} + kChunkKeys - 1) / kChunkKeys);
  const auto for_each_chunk = [&](const auto& visit) {
    tbb::parallel_for(0, chunks, [&](int32_t chunk) {
      const int32_t first = chunk * kChunkKeys;
      visit(chunk, first, std::span(keys + first, std::min(kChunkKeys, count - first)));
    });
  };
  first_runs_.resize(chunks + 1);
  for_each_chunk([&](int32_t chunk, int32_t first, std::span<const uint64_t> own) {
    first_runs_[chunk] = FindRuns(own, sorted_keys + first, sorted_values + first);
  });
  first_runs_.back() = 0;
  std::exclusive_scan(first_runs_.begin(), first_runs_.end(), first_runs_.begin(), 0);

  runs_.resize(first_runs_.back());
  outputs_.resize(runs_.size());
  for_each_chunk([&](int32_t chunk, int32_t at, std::span<const uint64_t> /*own*/) {
    for (int32_t run = first_runs_[chunk]; run < first_runs_[chunk + 1]; ++run, ++at)
      runs_[run] = {sorted_keys[at], run, sorted_values[at] >> kRunBits};
  });
  tbb::parallel_sort(runs_.begin(), runs_.end(), [](const Run& a, const Run& b) {
    return a.high_bits != b.high_bits ? a.high_bits < b.high_bits : a.number < b.number;
  });
  for (int32_t output = 0; const Run& run : runs_) {
    outputs_[run.number] = output;
    output += run.size;
  }

  for_each_chunk([&](int32_t chunk, int32_t first, std::span<const uint64_t> own) {
    PackIntoBuckets(
        own, values + first, sorted_values + first,
        {outputs_.data() + first_runs_[chunk], outputs_.data() + first_runs_[chunk + 1]},
        sorted_keys);
  });
  tbb::parallel_for(size_t{0}, runs_.size(), [&](size_t run) {
    const uint64_t high_bits = runs_[run].high_bits;
    if (run > 0 && runs_[run - 1].high_bits == high_bits) return;
    const int32_t first = outputs_[runs_[run].number];
    size_t size = 0;
    for (; run < runs_.size() && runs_[run].high_bits == high_bits; ++run) size += runs_[run].size;
    FinishBucket(high_bits, {sorted_keys + first, size}, sorted_values + first);
  });
}

}  // namespace spindrift
