// The memory of the emulated GPUs, and pinned memory. It is poisoned when it is allocated.
//
// A device address has a high bit set, so host code that dereferences one crashes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace spindrift::emulator {

inline constexpr int kPoison = 0xCD;
inline constexpr int kPinned = -1;

struct Block {
  uint64_t address = 0;
  size_t bytes = 0;
  // A GPU's number, or kPinned.
  int owner = kPinned;
  bool is_pooled = false;
  // Memory from a pool may be used only once its stream has reached the allocation.
  bool is_usable = true;

  bool Contains(uint64_t first, size_t count) const {
    return first - address < bytes && count <= bytes - (first - address);
  }
};

// Returns null if the address space is used up.
Block* AllocateBlock(size_t bytes, int owner, bool is_pooled);
void FreeBlock(Block& block);
// Returns null for memory that was not allocated here, and for a block that has been freed.
Block* FindBlock(uint64_t address);
// Returns the bytes that are allocated on a GPU, or in pinned memory for kPinned.
int64_t BytesHeld(int owner);

inline constexpr uint64_t kDeviceBit = uint64_t{1} << 62;
inline std::byte* BytesAt(uint64_t address) {
  return reinterpret_cast<std::byte*>(address & ~kDeviceBit);  // NOLINT(performance-no-int-to-ptr)
}
inline uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

}  // namespace spindrift::emulator
