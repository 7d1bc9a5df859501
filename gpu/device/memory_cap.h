// Decides which of a device's blocks stay in its own memory, where that is limited. The rest are
// spilled: they lie in slower memory that its kernels reach all the same.
//
// A block's use is the number of kernels that point into it. It can move only when its owner asks
// for room, since that is when owners expect a new address.
#pragma once

#include <cstdint>
#include <map>
#include <span>

namespace spindrift {

class MemoryCap {
 public:
  void set_limit(int64_t bytes) { limit_ = bytes; }
  bool has_limit() const { return limit_ < INT64_MAX; }
  int64_t held() const { return held_; }
  int64_t spilled() const { return spilled_; }

  bool HasRoomFor(size_t bytes) const;
  // A block that is the new place of another takes over its record of use.
  void Add(const void* block, size_t bytes, bool is_spilled, const void* moved_from = nullptr);
  void Remove(const void* block);
  bool IsSpilled(const void* block) const { return blocks_.at(AddressOf(block)).is_spilled; }

  void NoteLaunch(std::span<const char> kernel);
  // Whether it should now change places.
  bool ShouldMove(const void* block);

 private:
  struct Block {
    int64_t bytes;
    bool is_spilled, should_spill;
    // Since the last review.
    bool could_move = false;
    int32_t launches = 0;
    // The mean of those launches, over the last few reviews.
    double use = 0;
    int reviews = 0;
  };

  static uintptr_t AddressOf(const void* block) { return reinterpret_cast<uintptr_t>(block); }
  // Large blocks leave some room for the small ones, which every step reads and few ever move.
  int64_t LimitForLarge() const { return limit_ - limit_ / 16; }
  void Review();

  int64_t limit_ = INT64_MAX, held_ = 0, spilled_ = 0;
  int64_t launches_ = 0;
  std::map<uintptr_t, Block> blocks_;
};

}  // namespace spindrift
