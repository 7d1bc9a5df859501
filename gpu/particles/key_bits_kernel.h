#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

// A bit that always has the same relation to the next higher one of its coordinate follows from
// that one, and decides no order. So keys on both sides of a power of two, which differ in every
// bit, still use few. This adds the others to `found`, unless they are known.
struct FindKeyBits {
  In<uint64_t> keys;
  // From a bit of a coordinate to its next: 3 in a Morton code.
  int32_t stride;
  uint64_t known;
  Out<uint64_t> found;

  SD_INLINE void operator()(int32_t i) const {
    const uint64_t change = keys[i] ^ keys[0];
    const uint64_t fresh = (change ^ change >> stride) & ~known;
    if (fresh != 0) AtomicOr(found, 0, fresh);
  }
};

}  // namespace spindrift
