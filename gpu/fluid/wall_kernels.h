// What the colliders add to a liquid particle's sums.
//
// A wall stands for the mirror image of the layer of liquid that the particle is in. That is exact
// for the seeding lattice, and gives the wall the same pressure force as more liquid would have.
#pragma once

#include "gpu/collider/walls.h"
#include "gpu/device/kernel.h"
#include "gpu/fluid/smoothing.h"

namespace spindrift {

// The image is in range while the wall is within this many spacings.
inline constexpr double kWallReachSpacings = kCellSpacings / 2;

struct WallView {
  // The walls' part of the relative density, and its gradient in 1/m.
  Out<float> share;
  VectorOut gradient;
  // Σ gradient · velocity over the walls, in 1/s.
  Out<float> flux;
  // No slip: the Laplacian of velocity gains drag · (velocity - the particle's), with drag in 1/m².
  Out<float> drag;
  VectorOut velocity;
  // No collider is nearer than this.
  Out<float> clearance;
};

struct SampleWalls {
  ColliderView colliders;
  LengthScale scale;
  PositionView position;
  WallView out;

  SD_INLINE void operator()(int32_t i) const {
    const double reach = scale.spacing * kWallReachSpacings;
    const NearWalls walls(colliders, scale.ToMetres(position[i]), reach);
    // Walls overlap in corners as independent events would: share = 1 - Π (1 - each one's share).
    double open = 1;
    Vec3d gradient = {};
    double flux = 0;
    double drag = 0;
    Vec3d momentum = {};
    for (int n = 0; n < walls.count(); ++n) {
      const Wall& wall = walls[n];
      const double near = wall.surface.distance / reach;
      // A layer of W sums to a constant times falloff^(power + 1). This is 1 at half a spacing.
      const double falloff = (1 - near * near) / 0.75;
      const double layer = walls.Weight(n) * Power<kSmoothingPower>(falloff);
      const double share = kLayerShare * layer * falloff;
      const Vec3d slope = wall.surface.normal *
                          (-kLayerShare * layer * (kSmoothingPower + 1) * 2 * near / 0.75 / reach);
      gradient = gradient * (1 - share) + slope * open;
      flux = flux * (1 - share) + Dot(slope, wall.velocity) * open;
      open *= 1 - share;
      drag += layer;
      momentum += wall.velocity * layer;
    }
    out.share.Set(i, static_cast<float>(1 - open));
    out.gradient.Set(i, Cast<float>(gradient));
    out.flux.Set(i, static_cast<float>(flux));
    out.drag.Set(i, drag > 0 ? static_cast<float>(2 * drag / (scale.spacing * scale.spacing)) : 0);
    out.velocity.Set(i, drag > 0 ? Cast<float>(momentum / drag) : Vec3f{});
    out.clearance.Set(i, static_cast<float>(walls.clearance()));
  }

  static constexpr double kLayerShare = kLatticeLayer<kSmoothingPower> / kLatticeSum;
};

}  // namespace spindrift
