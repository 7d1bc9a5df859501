// SIMD values of W lanes. With one lane the value is a plain scalar. With more it is one of the
// compiler's vector types, which apply the usual operators and `?:` lane by lane. All of the
// engine's SIMD intrinsics are in this file.
#pragma once

#include <cstdint>

#include "gpu/math/scalar.h"

#ifndef SPINDRIFT_LANES
#define SPINDRIFT_LANES 1
#endif
#if SPINDRIFT_LANES > 1
#include <immintrin.h>
#endif

namespace spindrift {

template <class T, int W>
struct WideType {
  using Type __attribute__((vector_size(sizeof(T) * W))) = T;
};
template <class T>
struct WideType<T, 1> {
  using Type = T;
};
template <class T, int W>
using Wide = typename WideType<T, W>::Type;

// Broadcasts `value` to every lane.
template <int W>
SD_INLINE Wide<float, W> Splat(float value) {
  return value - Wide<float, W>{};
}

// Converts each lane, rounding integers to nearest and truncating floats, which must be in range.
template <class To, int W, class From>
SD_INLINE Wide<To, W> Convert(From value) {
  if constexpr (W == 1) {
    return static_cast<To>(value);
  } else {
#if SPINDRIFT_LANES > 1
    return __builtin_convertvector(value, Wide<To, W>);
#endif
  }
}

// Unless `lane` is a constant, GCC stores the whole vector to memory on each call. A hot loop over
// lanes should therefore be marked SD_UNROLL.
template <int W, class Value>
SD_INLINE auto LaneOf(Value value, [[maybe_unused]] int lane) {
  if constexpr (W == 1) {
    return value;
  } else {
    return value[lane];
  }
}

template <int W, class Lanes, class T>
SD_INLINE void SetLane(Lanes& lanes, [[maybe_unused]] int lane, T value) {
  if constexpr (W == 1) {
    lanes = value;
  } else {
    lanes[lane] = value;
  }
}

template <int W>
SD_INLINE Wide<int32_t, W> LaneNumbers() {
  Wide<int32_t, W> numbers = {};
  SD_UNROLL
  for (int lane = 0; lane < W; ++lane) SetLane<W>(numbers, lane, lane);
  return numbers;
}

// Rounds to the nearest integer and returns it as an unsigned word, so that arithmetic on it wraps.
// The value must fit in an int32_t.
template <int W>
SD_INLINE Wide<uint32_t, W> RoundToWord(Wide<float, W> value) {
  return Convert<uint32_t, W>(
      Convert<int32_t, W>(value + (value < 0.0F ? Splat<W>(-0.5F) : Splat<W>(0.5F))));
}

#if SPINDRIFT_LANES > 1
SD_INLINE Wide<int32_t, SPINDRIFT_LANES> BitsOf(Wide<float, SPINDRIFT_LANES> value) {
  return __builtin_bit_cast(Wide<int32_t, SPINDRIFT_LANES>, value);
}
SD_INLINE Wide<float, SPINDRIFT_LANES> FloatOf(Wide<int32_t, SPINDRIFT_LANES> bits) {
  return __builtin_bit_cast(Wide<float, SPINDRIFT_LANES>, bits);
}
#endif

// Returns a bit mask of the lanes whose value is below `limit`.
SD_INLINE uint32_t LanesBelow(float value, float limit) { return value < limit ? 1 : 0; }
// No lane may be negative.
SD_INLINE int64_t SumOfLanes(int32_t value) { return value; }
// Partial loads and stores, which touch only the first `count` words in memory. A load fills the
// remaining lanes with the last of those words.
template <class T, class Vector>
SD_INLINE void LoadPartial(Vector& lanes, const T* from, int count);
template <class T, class Vector>
SD_INLINE void StorePartial(T* to, Vector lanes, int count);
// Scatters the lanes to their indices, and skips those whose index is negative.
template <class T, class Indices, class Vector>
SD_INLINE void StoreAt(T* to, Indices indices, Vector lanes);

// GCC 12 compiles the generic Min and Max to a comparison and a blend. The overloads below use the
// single instructions that have the same semantics.
#if SPINDRIFT_LANES == 8
SD_INLINE Wide<float, 8> Fma(Wide<float, 8> a, Wide<float, 8> b, Wide<float, 8> c) {
  return _mm256_fmadd_ps(a, b, c);
}
SD_INLINE Wide<float, 8> SqrtF(Wide<float, 8> value) { return _mm256_sqrt_ps(value); }
SD_INLINE Wide<float, 8> Min(Wide<float, 8> a, Wide<float, 8> b) { return _mm256_min_ps(a, b); }
SD_INLINE Wide<float, 8> Max(Wide<float, 8> a, Wide<float, 8> b) { return _mm256_max_ps(a, b); }
SD_INLINE uint32_t LanesBelow(Wide<float, 8> value, float limit) {
  return _mm256_movemask_ps(_mm256_cmp_ps(value, _mm256_set1_ps(limit), _CMP_LT_OQ));
}
SD_INLINE int64_t SumOfLanes(Wide<int32_t, 8> values) {
  const auto pairs = __builtin_bit_cast(Wide<uint64_t, 4>, values);
  const auto sums = (pairs & 0xFFFFFFFF) + (pairs >> 32);
  return static_cast<int64_t>(sums[0] + sums[1] + sums[2] + sums[3]);
}
template <class T, class Vector>
SD_INLINE void LoadPartial(Vector& lanes, const T* from, int count) {
  const auto is_valid = LaneNumbers<8>() < count;
  const auto loaded =
      __builtin_bit_cast(Vector, _mm256_maskload_ps(reinterpret_cast<const float*>(from),
                                                    __builtin_bit_cast(__m256i, is_valid)));
  lanes = is_valid ? loaded : from[count - 1];
}
template <class T, class Vector>
SD_INLINE void StorePartial(T* to, Vector lanes, int count) {
  SD_UNROLL
  for (int lane = 0; lane < 8; ++lane) {
    if (lane < count) to[lane] = lanes[lane];
  }
}
template <class T, class Indices, class Vector>
SD_INLINE void StoreAt(T* to, Indices indices, Vector lanes) {
  SD_UNROLL
  for (int lane = 0; lane < 8; ++lane) {
    if (indices[lane] >= 0) to[indices[lane]] = lanes[lane];
  }
}
#elif SPINDRIFT_LANES == 16
SD_INLINE Wide<float, 16> Min(Wide<float, 16> a, Wide<float, 16> b) {
  return _mm512_maskz_min_ps(0xFFFF, a, b);
}
SD_INLINE Wide<float, 16> Max(Wide<float, 16> a, Wide<float, 16> b) {
  return _mm512_maskz_max_ps(0xFFFF, a, b);
}
SD_INLINE int64_t SumOfLanes(Wide<int32_t, 16> values) {
  const auto pairs = __builtin_bit_cast(Wide<uint64_t, 8>, values);
  auto sums = (pairs & 0xFFFFFFFF) + (pairs >> 32);
  sums += __builtin_shufflevector(sums, sums, 4, 5, 6, 7, 0, 1, 2, 3);
  sums += __builtin_shufflevector(sums, sums, 2, 3, 0, 1, 6, 7, 4, 5);
  return static_cast<int64_t>(sums[0] + sums[1]);
}
template <class T, class Vector>
SD_INLINE void LoadPartial(Vector& lanes, const T* from, int count) {
  const __m512i last = _mm512_set1_epi32(__builtin_bit_cast(int32_t, from[count - 1]));
  lanes = __builtin_bit_cast(Vector, _mm512_mask_loadu_epi32(last, (1U << count) - 1, from));
}
template <class T, class Vector>
SD_INLINE void StorePartial(T* to, Vector lanes, int count) {
  _mm512_mask_storeu_epi32(to, (1U << count) - 1, __builtin_bit_cast(__m512i, lanes));
}
template <class T, class Indices, class Vector>
SD_INLINE void StoreAt(T* to, Indices indices, Vector lanes) {
  const auto offsets = __builtin_bit_cast(__m512i, indices);
  _mm512_mask_i32scatter_epi32(to, _mm512_cmpge_epi32_mask(offsets, _mm512_setzero_si512()),
                               offsets, __builtin_bit_cast(__m512i, lanes), sizeof(T));
}
SD_INLINE Wide<float, 16> Fma(Wide<float, 16> a, Wide<float, 16> b, Wide<float, 16> c) {
  return _mm512_fmadd_ps(a, b, c);
}
SD_INLINE Wide<float, 16> SqrtF(Wide<float, 16> value) {
  return _mm512_maskz_sqrt_ps(0xFFFF, value);
}
SD_INLINE uint32_t LanesBelow(Wide<float, 16> value, float limit) {
  return _mm512_cmp_ps_mask(value, _mm512_set1_ps(limit), _CMP_LT_OQ);
}
#endif

template <class Float>
SD_INLINE bool AnyBelow(Float value, float limit) {
  return LanesBelow(value, limit) != 0;
}
template <int W>
SD_INLINE bool AnyAbove(Wide<int32_t, W> counts, int32_t limit) {
  return AnyBelow(Convert<float, W>(limit - counts), 0);
}

}  // namespace spindrift
