// Memory for the strict device. Its addresses are ones that no process can touch, so host code that
// follows one faults. Kernels reach the bytes through StrictAccess, which keeps a record of who has
// read and written each word.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gpu/device/view.h"

namespace spindrift {

// Where one strict device stands in its work.
struct StrictClock {
  // Unique in the process.
  int64_t device = 0;
  // Counts the device's operations.
  int64_t operation = 0;
  // The last operation of each other device that this one has waited for.
  std::map<int64_t, int64_t> waited_for;

  // Each item of work takes the next stamp. Stamps from `first_stamp` on belong to the running
  // operation, whose items may run in any order.
  uint64_t stamp = 1;
  uint64_t first_stamp = 1;
  // The first rule that the running operation broke.
  std::string fault;
};

// Null when there is no room. Thread-safe.
void* StrictAllocate(int64_t device, size_t bytes);
void StrictFree(void* address);

// Makes `clock` the one that this thread's accesses are checked against.
void SetStrictClock(StrictClock* clock);

// Copies, with the record of which words were ever written. `from` may be another device's memory.
void StrictCopy(void* to, const void* from, size_t bytes);
// Host bytes in, and device bytes out.
void StrictWrite(void* to, const void* host, size_t bytes);
void StrictRead(void* host, const void* from, size_t bytes);

// Pinned memory faults while it is locked, as it is between a download and the next sync.
void* StrictAllocatePinned(size_t bytes);
void StrictFreePinned(void* memory, size_t bytes);
void StrictLockPinned(void* memory, size_t bytes, bool locked);

}  // namespace spindrift
