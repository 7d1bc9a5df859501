// Transposes records of eight floats between memory (array of structures) and SIMD lanes (structure
// of arrays).
#pragma once

#include <utility>

#include "gpu/device/view.h"
#include "gpu/math/simd.h"

namespace spindrift {

template <class Record, int W>
struct Transposed {
  static_assert(sizeof(Record) == 8 * sizeof(float));
  using Index = Wide<int32_t, W>;

  // words[i] holds float i of each lane's record.
  Wide<float, W> words[8];

  SD_INLINE void Gather(In<Record> records, Index indices) {
    if constexpr (W == 1) {
      __builtin_memcpy(words, &records[indices], sizeof words);
    } else {
      Unroll<8>([&](auto i) SD_LAMBDA {
        Wide<float, (W > 1 ? 8 : 1)> low, high;
        __builtin_memcpy(&low, records.data + indices[+i], sizeof low);
        __builtin_memcpy(&high, records.data + indices[W - 8 + i], sizeof high);
        words[i] = Shuffle<W>(low, high, [](int lane) { return lane; });
      });
      TransposeBlocks();
    }
  }

  // Skips the lanes whose `weight` is zero. It clobbers `words`.
  SD_INLINE void Scatter(Out<Record> records, Index indices, Wide<float, W> weight) {
    const uint32_t lanes = LanesBelow(-weight, 0);
    if constexpr (W == 1) {
      Record record;
      __builtin_memcpy(static_cast<void*>(&record), words, sizeof record);
      if (lanes != 0) records.Set(indices, record);
    } else {
      TransposeBlocks();
      Unroll<W>([&](auto i) SD_LAMBDA {
        constexpr int kFirst = decltype(i)::value / 8 * 8;
        const auto row =
            Shuffle<8>(words[i % 8], words[i % 8], [](int lane) { return kFirst + lane; });
        if ((lanes >> i & 1) != 0)
          __builtin_memcpy(static_cast<void*>(records.data + indices[+i]), &row, sizeof row);
      });
    }
  }

  // Like Gather, but each record is four consecutive words of `first`, starting at the lane's
  // index, followed by the same four of `second`.
  template <class T>
  SD_INLINE void GatherFours(In<T> first, In<T> second, Index indices) {
    if constexpr (W == 1) {
      SD_UNROLL
      for (int i = 0; i < 8; ++i)
        words[i] = __builtin_bit_cast(float, (i < 4 ? first : second)[indices + i % 4]);
    } else {
      const auto record = [&](int32_t index) SD_LAMBDA {
        Wide<float, (W > 1 ? 4 : 1)> low, high;
        __builtin_memcpy(&low, first.data + index, sizeof low);
        __builtin_memcpy(&high, second.data + index, sizeof high);
        return Shuffle<(W > 1 ? 8 : 1)>(low, high, [](int lane) { return lane; });
      };
      Unroll<8>([&](auto i) SD_LAMBDA {
        words[i] = Shuffle<W>(record(indices[+i]), record(indices[W - 8 + i]),
                              [](int lane) { return lane; });
      });
      TransposeBlocks();
    }
  }

  // The inverse of GatherFours. Every lane is stored, so two lanes with the same index must hold
  // the same values. It clobbers `words`.
  SD_INLINE void ScatterFours(Out<float> first, Out<float> second, Index indices) {
    if constexpr (W == 1) {
      SD_UNROLL
      for (int i = 0; i < 8; ++i) (i < 4 ? first : second).Set(indices + i % 4, words[i]);
    } else {
      TransposeBlocks();
      Unroll<2 * W>([&](auto half) SD_LAMBDA {
        constexpr int kLane = decltype(half)::value / 2;
        constexpr int kFirst = kLane / 8 * 8 + decltype(half)::value % 2 * 4;
        const auto four =
            Shuffle<4>(words[kLane % 8], words[kLane % 8], [](int lane) { return kFirst + lane; });
        __builtin_memcpy((half % 2 == 0 ? first : second).data + indices[kLane], &four,
                         sizeof four);
      });
    }
  }

 private:
  template <int kCount, class Visit>
  static SD_INLINE void Unroll(const Visit& visit) {
    if constexpr (kCount > 0) {
      Unroll<kCount - 1>(visit);
      visit(std::integral_constant<int, kCount - 1>());
    }
  }

#if SPINDRIFT_LANES > 1
  template <class Pick, class Vector, int... kLanes>
  static SD_INLINE auto Picked(Vector a, Vector b, std::integer_sequence<int, kLanes...>) {
    return __builtin_shufflevector(a, b, Pick()(kLanes)...);
  }
#endif
  // pick(lane) gives the source of each output lane, as an index into `a` followed by `b`.
  template <int kCount, class Vector, class Pick>
  static SD_INLINE auto Shuffle([[maybe_unused]] Vector a, [[maybe_unused]] Vector b, Pick) {
#if SPINDRIFT_LANES > 1
    return Picked<Pick>(a, b, std::make_integer_sequence<int, kCount>());
#endif
  }

  // Transposes each 8 × 8 block of words and lanes, in three butterfly stages of four exchanges.
  SD_INLINE void TransposeBlocks() {
    Unroll<12>([&](auto exchange) SD_LAMBDA {
      constexpr int kStride = 1 << decltype(exchange)::value / 4;
      constexpr int kRow = decltype(exchange)::value % 4 / kStride * 2 * kStride +
                           decltype(exchange)::value % kStride;
      const Wide<float, W> a = words[kRow], b = words[kRow + kStride];
      words[kRow] = Shuffle<W>(
          a, b, [](int lane) { return (lane & kStride) != 0 ? W + lane - kStride : lane; });
      words[kRow + kStride] = Shuffle<W>(
          a, b, [](int lane) { return (lane & kStride) != 0 ? W + lane : lane + kStride; });
    });
  }
};

}  // namespace spindrift
