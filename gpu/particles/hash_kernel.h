// Computes a frame's hash on a device. The xxHash library runs only on the host, so this implements
// its specification of 64-bit XXH3, without a seed, for inputs of 17 to 1,024 bytes.
#pragma once

#include "gpu/particles/column_kernels.h"

namespace spindrift {

// Tallies the sum of the particles' hashes.
struct HashRows {
  // A column that is null counts as zeros.
  ColumnList list;
  // If this is not null, a particle is left out of the hash unless its value here is negative.
  In<int32_t> left_out;
  // XXH3's default secret.
  uint64_t secret[24];

  SD_INLINE Tally operator()(int32_t i) const {
    if (left_out.data != nullptr && left_out[i] >= 0) return {};
    const int bytes = 4 * list.count;
    const uint64_t start = bytes * kPrime1;
    const uint64_t sum = bytes <= 128   ? start + Short(i, bytes)
                         : bytes <= 240 ? Medium(i, bytes, start)
                                        : start + Long(i, bytes);
    return {.sum = static_cast<int64_t>(Avalanche(sum))};
  }

 private:
  static constexpr uint64_t kPrime1 = 0x9E3779B185EBCA87;

  // Reads eight bytes of particle i's row. `byte` must be a multiple of four.
  SD_INLINE uint64_t Input(int32_t i, int byte) const {
    const Out<uint32_t> low = list.columns[byte / 4];
    const Out<uint32_t> high = list.columns[byte / 4 + 1];
    return JoinWords(low.data == nullptr ? 0 : low[i], high.data == nullptr ? 0 : high[i]);
  }
  SD_INLINE uint64_t Secret(int byte) const {
    const int shift = byte % 8 * 8;
    if (shift == 0) return secret[byte / 8];
    return secret[byte / 8] >> shift | secret[byte / 8 + 1] << (64 - shift);
  }
  // The XOR of the high and low halves of the 128-bit product.
  static SD_INLINE uint64_t Fold(uint64_t a, uint64_t b) { return a * b ^ HighProduct(a, b); }
  static SD_INLINE uint64_t Avalanche(uint64_t hash) {
    hash = (hash ^ hash >> 37) * 0x165667919E3779F9;
    return hash ^ hash >> 32;
  }
  SD_INLINE uint64_t Mix(int32_t i, int byte, int secret_byte) const {
    return Fold(Input(i, byte) ^ Secret(secret_byte), Input(i, byte + 8) ^ Secret(secret_byte + 8));
  }

  SD_INLINE uint64_t Short(int32_t i, int bytes) const {
    uint64_t sum = 0;
    for (int n = 0; 32 * n < bytes; ++n)
      sum += Mix(i, 16 * n, 32 * n) + Mix(i, bytes - 16 * (n + 1), 32 * n + 16);
    return sum;
  }

  SD_INLINE uint64_t Medium(int32_t i, int bytes, uint64_t sum) const {
    for (int n = 0; n < 8; ++n) sum += Mix(i, 16 * n, 16 * n);
    sum = Avalanche(sum);
    for (int n = 8; n < bytes / 16; ++n) sum += Mix(i, 16 * n, 16 * (n - 8) + 3);
    return sum + Mix(i, bytes - 16, 119);
  }

  // Stripes of 64 bytes go into eight accumulators. Only the two accumulators of a pair affect each
  // other, so the pairs are computed one at a time.
  SD_INLINE uint64_t Long(int32_t i, int bytes) const {
    const uint64_t starts[] = {
        0xC2B2AE3D,         kPrime1,    0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9,
        0x85EBCA77C2B2AE63, 0x85EBCA77, 0x27D4EB2F165667C5, 0x9E3779B1};
    const int stripes = (bytes - 1) / 64;
    uint64_t sum = 0;
    for (int pair = 0; pair < 4; ++pair) {
      uint64_t accumulators[] = {starts[2 * pair], starts[2 * pair + 1]};
      for (int stripe = 0; stripe <= stripes; ++stripe) {
        const bool is_last = stripe == stripes;
        for (int side = 0; side < 2; ++side) {
          const int lane = 16 * pair + 8 * side;
          const uint64_t value = Input(i, (is_last ? bytes - 64 : 64 * stripe) + lane);
          const uint64_t keyed = value ^ Secret((is_last ? 121 : 8 * stripe) + lane);
          accumulators[1 - side] += value;
          accumulators[side] += (keyed & 0xFFFFFFFF) * (keyed >> 32);
        }
      }
      sum +=
          Fold(accumulators[0] ^ Secret(11 + 16 * pair), accumulators[1] ^ Secret(19 + 16 * pair));
    }
    return sum;
  }
};

}  // namespace spindrift
