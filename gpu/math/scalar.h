// Arithmetic that gives the same bits on x86 and on CUDA. Kernels use these, never <cmath> or
// <algorithm>, whose min, max and conversions differ between the two.
#pragma once

#include <cstdint>

// SD_INLINE marks every function that a kernel calls. Forced inlining leaves no out-of-line copy,
// compiled for a newer instruction set, that the linker could pick for all callers. A large
// function that is called from several places is SD_OUTLINE instead, which gives each object file a
// private copy. SD_LAMBDA forces a lambda inline.
#ifdef __CUDACC__
#define SD_INLINE __host__ __device__ __forceinline__
#define SD_LAMBDA
#define SD_UNROLL
#define SD_OUTLINE [[maybe_unused]] static __host__ __device__ __noinline__
#else
#define SD_INLINE inline __attribute__((always_inline))
#define SD_LAMBDA __attribute__((always_inline))
// Put this before a short loop whose arrays should stay in registers.
#define SD_UNROLL _Pragma("GCC unroll 16")
#define SD_OUTLINE [[maybe_unused]] static __attribute__((noinline))
#endif

namespace spindrift {

// Stands in for an infinite distance or time. It exceeds any real value, yet can be squared and
// scaled without overflow.
inline constexpr double kFar = 1e30;

// Min and Max also accept SIMD vectors. Where the comparison is false, as with NaN, they return
// `b`.
template <class T>
SD_INLINE T Min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
SD_INLINE T Max(T a, T b) {
  return a > b ? a : b;
}
#ifdef __CUDA_ARCH__
// nvcc would compile a comparison with a constant to PTX's min or max. Those order -0 below +0,
// whereas the comparison finds the two equal. Inline assembly prevents this, because nvcc does not
// optimise it.
#define SD_CHOOSE(Name, T, comparison, type, letter)                                           \
  SD_INLINE T Name(T a, T b) {                                                                 \
    T chosen;                                                                                  \
    asm("{.reg .pred p; setp." comparison "." type " p, %1, %2; selp." type " %0, %1, %2, p;}" \
        : "=" letter(chosen)                                                                   \
        : letter(a), letter(b));                                                               \
    return chosen;                                                                             \
  }
SD_CHOOSE(Min, float, "lt", "f32", "f")
SD_CHOOSE(Max, float, "gt", "f32", "f")
SD_CHOOSE(Min, double, "lt", "f64", "d")
SD_CHOOSE(Max, double, "gt", "f64", "d")
#undef SD_CHOOSE
#endif
template <class T>
SD_INLINE T Clamp(T value, T low, T high) {
  return Min(Max(value, low), high);
}
template <class T>
SD_INLINE T Abs(T value) {
  return value < T{} ? -value : value;
}

#ifdef __CUDA_ARCH__
SD_INLINE float Fma(float a, float b, float c) { return __fmaf_rn(a, b, c); }
SD_INLINE double Sqrt(double value) { return __dsqrt_rn(value); }
SD_INLINE int CountOnes(uint64_t bits) { return __popcll(bits); }
SD_INLINE uint64_t HighProduct(uint64_t a, uint64_t b) { return __umul64hi(a, b); }
SD_INLINE int32_t BitsOf(float value) { return __float_as_int(value); }
SD_INLINE float FloatOf(int32_t bits) { return __int_as_float(bits); }
SD_INLINE float SqrtF(float value) { return __fsqrt_rn(value); }
#else
SD_INLINE float Fma(float a, float b, float c) {
  float sum = __builtin_fmaf(a, b, c);
#ifdef __FMA__
  // The empty asm stops GCC from folding a later negation into the FMA instruction, which would
  // flip the sign of a zero result.
  asm("" : "+x"(sum));
#endif
  return sum;
}
SD_INLINE double Sqrt(double value) { return __builtin_sqrt(value); }
SD_INLINE int CountOnes(uint64_t bits) { return __builtin_popcountll(bits); }
SD_INLINE uint64_t HighProduct(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
}
SD_INLINE int32_t BitsOf(float value) { return __builtin_bit_cast(int32_t, value); }
SD_INLINE float FloatOf(int32_t bits) { return __builtin_bit_cast(float, bits); }
// The single-precision square root. Sqrt would promote a float to double.
SD_INLINE float SqrtF(float value) { return __builtin_sqrtf(value); }
#endif

SD_INLINE int64_t JoinWords(uint32_t low, uint32_t high) {
  return static_cast<int64_t>(uint64_t{high} << 32 | low);
}

// Rounds halves away from zero and saturates at ±2^62. NaN gives the lower limit.
SD_INLINE int64_t RoundToInt(double value) {
  constexpr double kLimit = 0x1p62;
  return static_cast<int64_t>(Clamp(value + (value < 0 ? -0.5 : 0.5), -kLimit, kLimit));
}

}  // namespace spindrift
