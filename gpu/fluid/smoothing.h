// The smoothing kernel, W = falloff^6 with falloff = 1 - (r / h)² and h two spacings.
//
// It needs no square root. It is normalised on the seeding lattice, so that a filled shape starts
// at exactly its rest density. Of the powers tried, the sixth gives the cubic lattice and a close
// packing the same density within 0.1%, so water keeps its volume as it is stirred.
#pragma once

#include "gpu/particles/position.h"

namespace spindrift {

inline constexpr int kSmoothingPower = 6;

template <int kPower, class T>
SD_INLINE constexpr T Power(T base) {
  if constexpr (kPower == 1) {
    return base;
  } else {
    const T half = Power<kPower / 2>(base);
    return kPower % 2 == 0 ? half * half : half * half * base;
  }
}

// Lattice neighbours at 1, √2 and √3 spacings have falloffs of 3/4, 1/2 and 1/4.
template <int kPower>
inline constexpr double kLatticeLayer = Power<kPower>(0.75) + 4 * Power<kPower>(0.5) +
                                        4 * Power<kPower>(0.25);
inline constexpr double kLatticeSum = 1 + 6 * Power<kSmoothingPower>(0.75) +
                                      12 * Power<kSmoothingPower>(0.5) +
                                      8 * Power<kSmoothingPower>(0.25);

// A neighbour adds Weight / kLatticeSum to the relative density. The gradient of that with respect
// to the particle's own position is GradientScale · Slope · offset, in 1/m.
template <class T>
SD_INLINE T Slope(T falloff) {
  return Power<kSmoothingPower - 1>(falloff);
}
inline double GradientScale(const LengthScale& scale) {
  return 2 * kSmoothingPower / (kLatticeSum * kCellUnits * kCellUnits * scale.unit());
}

// The Laplacian of a field is LaplacianScale · Σ Slope · (its difference), exactly so on the
// lattice for a quadratic field.
inline double LaplacianScale(const LengthScale& scale) {
  return 1 / (kLatticeLayer<kSmoothingPower - 1> * scale.spacing * scale.spacing);
}

}  // namespace spindrift
