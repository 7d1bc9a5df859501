#pragma once

#include <sys/mman.h>

#include <memory>
#include <span>

namespace spindrift {

// They take fewer faults to fill, and fewer misses to find.
inline void PreferHugePages(std::span<char> block) {
  constexpr size_t kHugePage = 2 << 20;
  void* start = block.data();
  size_t bytes = block.size();
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace spindrift
