// Counter-based random numbers. Each is a hash of what it is used for, so the order of execution
// cannot change it.
#pragma once

#include "gpu/math/simd.h"

namespace spindrift {

// Mixes the bits of a 32-bit word, or of each SIMD lane. This is MurmurHash3's finaliser.
template <class Word>
SD_INLINE Word Scramble(Word word) {
  word = (word ^ word >> 16) * 0x85EBCA6BU;
  word = (word ^ word >> 13) * 0xC2B2AE35U;
  return word ^ word >> 16;
}

template <class Word, class Other>
SD_INLINE Word HashCombine(Word hash, Other word) {
  return Scramble<Word>((hash ^ word) + 0x9E3779B9U);
}

// Maps a hash to a uniform number in [0, 1).
template <int W>
SD_INLINE Wide<float, W> ToFraction(Wide<uint32_t, W> hash) {
  return Convert<float, W>(Convert<int32_t, W>(hash >> 8)) * 0x1p-24F;
}

}  // namespace spindrift
