// Tuning constants of the cancellation of the lattice's shear stress; see gpu/sph/lattice.h. A
// change to any of them changes results.
#pragma once

namespace spindrift {

// The fraction of the lattice's shear stress that is cancelled. With more, waves last longer, but
// the liquid does not come to rest.
inline constexpr float kRelievedShearFraction = 1;
// The layer that is missing beside a flat boundary would carry this much more of the pressure along
// the boundary's normal than across it. The figure follows from the seeding lattice.
inline constexpr float kMissingLayerStress = 0.4F;
// The viscosity that takes the place of the cancelled stress, in units of spacing · √(pressure ·
// density). Pressure drives the particles' jitter, so liquid in free flight needs none.
inline constexpr float kPressureViscosity = 0.08F;

}  // namespace spindrift
