// The placement policy for a device whose memory is limited. It decides which allocations (blocks)
// stay in the device's own memory. The others are spilled to slower memory, which kernels can still
// address.
//
// The most frequently used blocks stay, where use is the number of kernel launches that point into
// a block. A block can move only during Buffer::Reserve, because that is when its owner expects a
// new address.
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

  bool Fits(size_t bytes) const;
  // If the block is the new location of `moved_from`, it inherits that block's usage statistics.
  void Add(const void* block, size_t bytes, bool is_spilled, const void* moved_from = nullptr);
  void Remove(const void* block);
  bool IsSpilled(const void* block) const { return blocks_.at(AddressOf(block)).is_spilled; }

  // Scans the bytes of a kernel's struct for pointers, and counts a use of each block they point
  // into.
  void NoteLaunch(std::span<const char> kernel);
  // Whether the block should move now, either into the device's own memory or out of it.
  bool ShouldMove(const void* block);

 private:
  struct Block {
    int64_t bytes;
    bool is_spilled, should_spill;
    // Whether ShouldMove was asked, and how many launches used the block, since the last review.
    bool could_move = false;
    int32_t launches = 0;
    // A moving average of `launches` over the last few reviews.
    double use = 0;
    int reviews = 0;
  };

  static uintptr_t AddressOf(const void* block) { return reinterpret_cast<uintptr_t>(block); }
  // Large blocks must leave some memory for the small ones, which every step reads and which seldom
  // get a chance to move.
  int64_t LimitForLarge() const { return limit_ - limit_ / 16; }
  void Review();

  int64_t limit_ = INT64_MAX, held_ = 0, spilled_ = 0;
  int64_t launches_ = 0;
  std::map<uintptr_t, Block> blocks_;
};

}  // namespace spindrift
