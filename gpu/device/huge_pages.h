// Asks Linux to back a block of memory with transparent huge pages.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <span>

namespace spindrift {

// Huge pages cause fewer page faults when the block is filled, and fewer TLB misses when it is
// read.
inline void PreferHugePages(std::span<char> block) {
  constexpr size_t kHugePage = 2 << 20;
  void* start = block.data();
  size_t bytes = block.size();
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace spindrift
