#include "tests/emulator/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

namespace spindrift::emulator {
namespace {

constexpr size_t kPage = 4096;
// No address is used twice, so that a stale pointer never finds a new block.
constexpr size_t kArenaBytes = size_t{1} << 39;

void* Reserve(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

struct Arena {
  uint64_t start = AddressOf(Reserve(kArenaBytes));
  // The block that owns each page.
  Block** blocks = static_cast<Block**>(Reserve(kArenaBytes / kPage * sizeof(Block*)));
  size_t used = 0;
  std::map<int, int64_t> held;

  size_t PageOf(uint64_t address) const { return ((address & ~kDeviceBit) - start) / kPage; }
};

Arena& TheArena() {
  static auto* const arena = new Arena;
  return *arena;
}

size_t PagesFor(size_t bytes) { return (bytes + kPage - 1) / kPage; }

}  // namespace

Block* AllocateBlock(size_t bytes, int owner, bool is_pooled) {
  Arena& arena = TheArena();
  if (arena.start == 0 || arena.blocks == nullptr || bytes > kArenaBytes - arena.used - 2 * kPage)
    return nullptr;
  const uint64_t address = (arena.start + arena.used) | (owner == kPinned ? 0 : kDeviceBit);
  auto* block = new Block{address, bytes, owner, is_pooled, !is_pooled};
  // An unowned guard page follows each block.
  arena.used += (PagesFor(bytes) + 1) * kPage;
  arena.held[owner] += static_cast<int64_t>(bytes);
  std::fill_n(arena.blocks + arena.PageOf(address), PagesFor(bytes), block);
  std::memset(BytesAt(address), kPoison, bytes);
  return block;
}

void FreeBlock(Block& block) {
  Arena& arena = TheArena();
  arena.held[block.owner] -= static_cast<int64_t>(block.bytes);
  std::fill_n(arena.blocks + arena.PageOf(block.address), PagesFor(block.bytes), nullptr);
  madvise(BytesAt(block.address), PagesFor(block.bytes) * kPage, MADV_DONTNEED);
  delete &block;
}

Block* FindBlock(uint64_t address) {
  const Arena& arena = TheArena();
  const size_t page = arena.PageOf(address);
  return page < arena.used / kPage ? arena.blocks[page] : nullptr;
}

int64_t BytesHeld(int owner) { return TheArena().held[owner]; }

}  // namespace spindrift::emulator
