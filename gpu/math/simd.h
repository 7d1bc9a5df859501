// Numbers of W lanes. One lane is a plain number; more are the compiler's vector types, which take
// the usual operators and `?:` lane by lane. The only intrinsics in the engine are in this file.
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

// The same value in every lane.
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

// To the nearest whole number, as a word that wraps. The value must fit in an int.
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

// A bit for each such lane.
SD_INLINE uint32_t LanesBelow(float value, float limit) { return value < limit ? 1 : 0; }

#if SPINDRIFT_LANES == 8
SD_INLINE Wide<float, 8> Fma(Wide<float, 8> a, Wide<float, 8> b, Wide<float, 8> c) {
  return _mm256_fmadd_ps(a, b, c);
}
SD_INLINE Wide<float, 8> Root(Wide<float, 8> value) { return _mm256_sqrt_ps(value); }
// GCC 12 compiles the generic Max to a comparison and a blend. This instruction has its meaning.
SD_INLINE Wide<float, 8> Max(Wide<float, 8> a, Wide<float, 8> b) { return _mm256_max_ps(a, b); }
SD_INLINE uint32_t LanesBelow(Wide<float, 8> value, float limit) {
  return _mm256_movemask_ps(_mm256_cmp_ps(value, _mm256_set1_ps(limit), _CMP_LT_OQ));
}
#elif SPINDRIFT_LANES == 16
SD_INLINE Wide<float, 16> Fma(Wide<float, 16> a, Wide<float, 16> b, Wide<float, 16> c) {
  return _mm512_fmadd_ps(a, b, c);
}
SD_INLINE Wide<float, 16> Root(Wide<float, 16> value) {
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

}  // namespace spindrift
