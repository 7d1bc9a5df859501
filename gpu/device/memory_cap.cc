#include "gpu/device/memory_cap.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

namespace spindrift {
namespace {

// The placement is reviewed after this many launches, which is a few steps.
constexpr int64_t kLaunchesPerReview = 256;
// The window of the moving average of a block's use, in reviews.
constexpr int kRememberedReviews = 8;
// Hysteresis. A move costs a copy, so a spilled block must be used this many times as often as a
// block that it evicts.
constexpr double kMinGain = 1.5;
// A block counts as large if it exceeds the limit divided by this; see LimitForLarge.
constexpr int64_t kLargeBlockDivisor = 256;

}  // namespace

bool MemoryCap::Fits(size_t bytes) const {
  const auto size = static_cast<int64_t>(bytes);
  return size <= (size > limit_ / kLargeBlockDivisor ? LimitForLarge() : limit_) - held_;
}

void MemoryCap::Add(const void* block, size_t bytes, bool is_spilled, const void* moved_from) {
  Block record = moved_from == nullptr ? Block{static_cast<int64_t>(bytes)}
                                       : blocks_.at(AddressOf(moved_from));
  record.is_spilled = record.should_spill = is_spilled;
  (is_spilled ? spilled_ : held_) += record.bytes;
  blocks_.emplace(AddressOf(block), record);
}

void MemoryCap::Remove(const void* block) {
  const Block record = blocks_.extract(AddressOf(block)).mapped();
  (record.is_spilled ? spilled_ : held_) -= record.bytes;
}

void MemoryCap::NoteLaunch(std::span<const char> kernel) {
  if (spilled_ == 0) return;
  for (size_t at = 0; at + sizeof(uintptr_t) <= kernel.size(); at += sizeof(uintptr_t)) {
    uintptr_t word = 0;
    std::memcpy(&word, &kernel[at], sizeof word);
    auto found = blocks_.upper_bound(word);
    if (found == blocks_.begin()) continue;
    --found;
    if (std::cmp_less(word - found->first, found->second.bytes)) ++found->second.launches;
  }
  if (++launches_ % kLaunchesPerReview == 0) Review();
}

bool MemoryCap::ShouldMove(const void* block) {
  Block& record = blocks_.at(AddressOf(block));
  record.could_move = true;
  return record.is_spilled != record.should_spill && (record.should_spill || Fits(record.bytes));
}

void MemoryCap::Review() {
  int64_t remaining = LimitForLarge();
  std::vector<Block*> movable;
  for (auto& [address, block] : blocks_) {
    block.reviews = std::min(block.reviews + 1, kRememberedReviews);
    block.use += (std::exchange(block.launches, 0) - block.use) / block.reviews;
    block.should_spill = block.is_spilled;
    if (std::exchange(block.could_move, false)) {
      movable.push_back(&block);
    } else if (!block.is_spilled) {
      remaining -= block.bytes;
    }
  }
  std::ranges::stable_sort(movable, std::greater(), [](const Block* block) {
    return std::pair(block->is_spilled ? block->use : block->use * kMinGain, !block->is_spilled);
  });
  for (Block* block : movable) {
    block->should_spill = block->bytes > remaining;
    if (!block->should_spill) remaining -= block->bytes;
  }
}

}  // namespace spindrift
