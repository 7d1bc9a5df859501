// The smoothing kernel, W = falloff^6 with falloff = 1 - (r / h)² and h two spacings.
//
// It needs no square root. It is normalised on the seeding lattice, so that a filled shape starts
// at exactly its rest density. Of the powers tried, the sixth gives the cubic lattice and a close
// packing the same density within 0.1%, so water keeps its volume as it is stirred.
#pragma once

#include "gpu/model/tuning/sph.h"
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

// A neighbour adds W / kLatticeSum to the relative density. The gradient of that with respect to
// the particle's own position is GradientScale · Slope · offset, in 1/m.
template <class T>
SD_INLINE T Slope(T falloff) {
  return Power<kSmoothingPower - 1>(falloff);
}

// The sums of the smoothing kernel over the seeding lattice, in three dimensions or in two.
struct Smoothing {
  double lattice_sum = kLatticeSum;
  // The sums of the weights and of the slopes over one adjacent layer of the lattice.
  double layer = kLatticeLayer<kSmoothingPower>;
  double slope_layer = kLatticeLayer<kSmoothingPower - 1>;
  // The relative densities between which the walls fade in. See kDropDensity.
  float drop_density = kDropDensity;
  float corner_density = kCornerDensity;

  static Smoothing For(bool is_planar) {
    if (!is_planar) return {};
    constexpr int kPower = kSmoothingPower;
    return {1 + 4 * Power<kPower>(0.75) + 4 * Power<kPower>(0.5),
            Power<kPower>(0.75) + 2 * Power<kPower>(0.5),
            Power<kPower - 1>(0.75) + 2 * Power<kPower - 1>(0.5), kPlanarDropDensity,
            kPlanarCornerDensity};
  }

  double GradientScale(const LengthScale& scale) const {
    return 2 * kSmoothingPower / (lattice_sum * scale.cell());
  }
  // The gradient of the relative density under a flat surface, in 1/spacing.
  double SurfaceSlope() const { return kSmoothingPower * slope_layer / (2 * lattice_sum); }
  // The Laplacian of a field is this times Σ Slope · (the field's difference). On the lattice that
  // is exact for a quadratic field.
  double LaplacianScale(const LengthScale& scale) const {
    return 1 / (slope_layer * scale.spacing * scale.spacing);
  }
};

}  // namespace spindrift
