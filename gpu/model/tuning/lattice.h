// Tuning constants of the cancellation of the lattice's shear stress; see gpu/sph/lattice.h. A
// change to any of them changes results.
#pragma once

namespace spindrift {

struct LatticeRelief {
  // The fraction of the shear stress that is cancelled. With less, still water is calmer, but waves
  // die sooner.
  float fraction;
  // Beside a boundary, missing neighbours would be mistaken for shear. They may be put back, as a
  // layer that carries this much more of the pressure along the normal than across it. The seeding
  // lattice gives 0.4, and still water is calmest with a little more.
  float missing_layer;
  // Or else this fraction of the correction is dropped at a flat boundary.
  float edge_fade;
  // The viscosity that takes the place of the cancelled stress, in units of spacing · √(pressure ·
  // density). Pressure drives the particles' jitter, so liquid in free flight needs none.
  float viscosity;
};

// A wave loses about 15% of its amplitude in a period with this, and about 50% with no relief.
inline constexpr LatticeRelief kFullRelief = {1, 0.45F, 0, 0.14F};
// This leaves the boundaries nearly alone. It is enough for things to float, and a wave loses 35%.
inline constexpr LatticeRelief kInteriorRelief = {0.9F, 0, 0.8F, 0};

}  // namespace spindrift
