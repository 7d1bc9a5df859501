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

// The seeding lattice's sums, in space or in a plane.
struct Smoothing {
  double lattice_sum = kLatticeSum;
  // Of the weights and of the slopes in the next layer.
  double layer = kLatticeLayer<kSmoothingPower>;
  double slope_layer = kLatticeLayer<kSmoothingPower - 1>;
  // Without walls, a lone particle has a relative density a little under the first, and the corner
  // of a block a little over the second.
  float drop_density = 0.5F;
  float corner_density = 0.68F;

  static Smoothing For(bool is_planar) {
    if (!is_planar) return {};
    constexpr int kPower = kSmoothingPower;
    return {1 + 4 * Power<kPower>(0.75) + 4 * Power<kPower>(0.5),
            Power<kPower>(0.75) + 2 * Power<kPower>(0.5),
            Power<kPower - 1>(0.75) + 2 * Power<kPower - 1>(0.5), 0.62F, 0.75F};
  }

  double GradientScale(const LengthScale& scale) const {
    return 2 * kSmoothingPower / (lattice_sum * scale.cell());
  }
  // The gradient of the relative density under a flat surface, in 1/spacing.
  double SurfaceSlope() const { return kSmoothingPower * slope_layer / (2 * lattice_sum); }
  // The Laplacian of a field is this times Σ Slope · (its difference), exactly so on the lattice
  // for a quadratic field.
  double LaplacianScale(const LengthScale& scale) const {
    return 1 / (slope_layer * scale.spacing * scale.spacing);
  }
};

}  // namespace spindrift
