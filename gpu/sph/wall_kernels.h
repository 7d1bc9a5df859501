// What the colliders add to a liquid particle's sums.
//
// A wall stands for the mirror image of the layer of liquid that the particle is in. That is exact
// for the seeding lattice, and gives the wall the same pressure force as more liquid would have.
#pragma once

#include "gpu/collider/walls.h"
#include "gpu/device/kernel.h"
#include "gpu/sph/smoothing.h"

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

  // Otherwise the flux and the velocity are null.
  SD_INLINE bool move() const { return flux.data != nullptr; }
};

// Walls overlap in corners as independent events would: share = 1 - Π (1 - each one's share).
struct WallSums {
  double open = 1;
  Vec3d gradient = {};
  double flux = 0;
  double drag = 0;
  Vec3d momentum = {};

  // `near` is the wall's distance over the reach. `layer_share` is a wall's share at half a
  // spacing.
  SD_INLINE void Add(const Wall& wall, double weight, double near, double reach,
                     double layer_share) {
    // A layer of W sums to a constant times falloff^(power + 1). This is 1 at half a spacing.
    const double falloff = (1 - near * near) / 0.75;
    const double layer = weight * Power<kSmoothingPower>(falloff);
    const double share = layer_share * layer * falloff;
    const Vec3d slope = wall.surface.normal *
                        (-layer_share * layer * (kSmoothingPower + 1) * 2 * near / 0.75 / reach);
    gradient = gradient * (1 - share) + slope * open;
    flux = flux * (1 - share) + Dot(slope, wall.velocity) * open;
    open *= 1 - share;
    drag += layer;
    momentum += wall.velocity * layer;
  }
};

// The nearest few walls as planes, for solvers that move particles several times in a step.
struct WallPlanes {
  static constexpr int kMax = 3;

  int32_t count;
  struct {
    Vec3f normal;
    // The distance, and how fast the wall takes it away.
    float distance, speed, weight;
  } planes[kMax];
};

struct SampleWalls {
  ColliderView colliders;
  LengthScale scale;
  PositionView position;
  WallView out;
  double layer_share;
  // May be null. Only the particles that feel a drag get theirs.
  Out<WallPlanes> planes;

  SD_INLINE void operator()(int32_t i) const {
    const double reach = scale.spacing * kWallReachSpacings;
    const NearWalls walls(colliders, scale.ToMetres(position[i]), reach);
    WallSums sums;
    WallPlanes kept = {};
    for (int n = 0; n < walls.count(); ++n) {
      const Wall& wall = walls[n];
      const double weight = walls.Weight(n);
      sums.Add(wall, weight, wall.surface.distance / reach, reach, layer_share);
      if (planes.data == nullptr || weight == 0 || kept.count == WallPlanes::kMax) continue;
      kept.planes[kept.count++] = {
          Cast<float>(wall.surface.normal), static_cast<float>(wall.surface.distance),
          static_cast<float>(Dot(wall.velocity, wall.surface.normal)), static_cast<float>(weight)};
    }
    if (planes.data != nullptr && sums.drag > 0) planes.Set(i, kept);
    out.share.Set(i, static_cast<float>(1 - sums.open));
    out.gradient.Set(i, Cast<float>(sums.gradient));
    out.drag.Set(
        i, sums.drag > 0 ? static_cast<float>(2 * sums.drag / (scale.spacing * scale.spacing)) : 0);
    out.clearance.Set(i, static_cast<float>(walls.clearance()));
    if (!out.move()) return;
    out.flux.Set(i, static_cast<float>(sums.flux));
    out.velocity.Set(i, sums.drag > 0 ? Cast<float>(sums.momentum / sums.drag) : Vec3f{});
  }
};

// The walls' share and its gradient once the particle has moved by `shift`, in cells. Were
// they held for the step, their lag would feed the liquid energy.
struct FollowWalls {
  In<WallPlanes> planes;
  LengthScale scale;
  VectorIn shift;
  In<float> layering;
  double seconds;
  double layer_share;
  WallView walls;

  SD_INLINE void operator()(int32_t i) const {
    if (!(walls.drag[i] > 0)) return;
    const double reach = scale.spacing * kWallReachSpacings;
    WallSums sums;
    for (int32_t n = 0; n < planes[i].count; ++n) {
      const auto& plane = planes[i].planes[n];
      const double distance =
          plane.distance + Dot(plane.normal, shift[i]) * scale.cell() - plane.speed * seconds;
      // Nearer than its contact, the gradient would fall away again.
      sums.Add({{distance, Cast<double>(plane.normal)}}, plane.weight,
               Clamp(distance / reach, 0.25, 1.0), reach, layer_share);
    }
    walls.share.Set(i, static_cast<float>((1 - sums.open) * layering[i]));
    walls.gradient.Set(i, Cast<float>(sums.gradient * layering[i]));
  }
};

}  // namespace spindrift
