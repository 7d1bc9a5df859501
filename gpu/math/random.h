// Counter-based random numbers: each is a hash of what it is for, so no order of work can change
// it.
#pragma once

#include "gpu/math/simd.h"

namespace spindrift {

// Of 32-bit words or of lanes of them. The constants are those of MurmurHash3's finaliser.
template <class Word>
SD_INLINE Word Scramble(Word word) {
  word = (word ^ word >> 16) * 0x85EBCA6BU;
  word = (word ^ word >> 13) * 0xC2B2AE35U;
  return word ^ word >> 16;
}

template <class Word, class Other>
SD_INLINE Word Stir(Word hash, Other word) {
  return Scramble<Word>((hash ^ word) + 0x9E3779B9U);
}

// From 0 up to 1.
template <int W>
SD_INLINE Wide<float, W> ToFraction(Wide<uint32_t, W> hash) {
  return Convert<float, W>(Convert<int32_t, W>(hash >> 8)) * 0x1p-24F;
}

}  // namespace spindrift
