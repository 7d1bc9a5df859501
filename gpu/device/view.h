// Array views, which are a kernel's only access to memory, with atomics and binary searches on
// them. On the strict device every access is checked.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/math/scalar.h"

namespace spindrift {

enum class Access { kRead, kWrite, kAtomic };

// Checks an access by the running strict kernel, and returns the host address of the bytes.
void* StrictAccess(const void* address, size_t bytes, Access access);

template <class T>
SD_INLINE T* CheckedAddress(T* address, [[maybe_unused]] Access access) {
#ifdef SPINDRIFT_CHECK_ACCESS
  return static_cast<T*>(StrictAccess(address, sizeof(T), access));
#else
  return address;
#endif
}

// An array that a kernel reads.
template <class T>
struct In {
  const T* data = nullptr;

  SD_INLINE const T& operator[](int64_t i) const {
    return *CheckedAddress(data + i, Access::kRead);
  }
};

// An array that a kernel reads and writes. An element written by one item of a launch may not be
// touched by another.
template <class T>
struct Out {
  T* data = nullptr;

  SD_INLINE operator In<T>() const { return {data}; }
  SD_INLINE const T& operator[](int64_t i) const {
    return *CheckedAddress(data + i, Access::kRead);
  }
  SD_INLINE void Set(int64_t i, T value) const {
    *CheckedAddress(data + i, Access::kWrite) = value;
  }
};

// Returns the value before the addition. That value depends on the order of execution, so it may
// decide where something is stored but never what.
SD_INLINE int64_t AtomicAdd(Out<int64_t> counters, int64_t i, int64_t amount) {
  int64_t* counter = CheckedAddress(counters.data + i, Access::kAtomic);
#ifdef __CUDA_ARCH__
  return static_cast<int64_t>(atomicAdd(reinterpret_cast<unsigned long long*>(counter),
                                        static_cast<unsigned long long>(amount)));
#else
  return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

SD_INLINE void AtomicOr(Out<uint64_t> masks, int64_t i, uint64_t bits) {
  uint64_t* mask = CheckedAddress(masks.data + i, Access::kAtomic);
#ifdef __CUDA_ARCH__
  atomicOr(reinterpret_cast<unsigned long long*>(mask), bits);
#else
  __atomic_fetch_or(mask, bits, __ATOMIC_RELAXED);
#endif
}

// A binary search for N values at once. For each, it finds the first index in [0, count) whose
// element is not below the value, or else `count`. The searches advance in lockstep, so that their
// loads overlap. The number of iterations depends on `count` alone, so there is no branch to
// mispredict.
template <class T, int N>
SD_INLINE void LowerBounds(In<T> sorted, int32_t count, const T (&values)[N], int32_t (&found)[N]) {
  SD_UNROLL
  for (int n = 0; n < N; ++n) found[n] = 0;
  if (count == 0) return;
  for (; count > 1; count -= count / 2) {
    SD_UNROLL
    for (int n = 0; n < N; ++n)
      found[n] += count / 2 & -static_cast<int32_t>(sorted[found[n] + count / 2 - 1] < values[n]);
  }
  SD_UNROLL
  for (int n = 0; n < N; ++n) found[n] += sorted[found[n]] < values[n] ? 1 : 0;
}

template <class T>
SD_INLINE int32_t LowerBound(In<T> sorted, int32_t count, T value) {
  const T values[1] = {value};
  int32_t found[1];
  LowerBounds(sorted, count, values, found);
  return found[0];
}

}  // namespace spindrift
