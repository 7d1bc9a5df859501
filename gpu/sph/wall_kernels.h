// What the colliders add to a liquid particle's sums.
//
// A wall acts as the mirror image of the layer of liquid that the particle is in. That is exact for
// the seeding lattice, and gives the wall the same pressure force as more liquid would have.
#pragma once

#include "gpu/collider/walls.h"
#include "gpu/device/kernel.h"
#include "gpu/sph/smoothing.h"

namespace spindrift {

// The mirror image is in range while the wall is within this many spacings.
inline constexpr double kWallRangeSpacings = kCellSpacings / 2;

struct WallView {
  // The walls' contribution to the relative density, and its gradient in 1/m.
  Out<float> fraction;
  VectorOut gradient;
  // Σ gradient · velocity over the walls, in 1/s.
  Out<float> flux;
  // The no-slip condition adds drag · (`velocity` - the particle's velocity) to the Laplacian of
  // the velocity. The drag is in 1/m².
  Out<float> drag;
  VectorOut velocity;
  // No collider is nearer than this many metres.
  Out<float> clearance;

  // Whether any wall moves. If none does, `flux` and `velocity` are null.
  SD_INLINE bool move() const { return flux.data != nullptr; }
};

// Sums the walls near one particle. In a corner they combine like independent probabilities: the
// total fraction is 1 - Π (1 - each wall's fraction).
struct WallSums {
  double uncovered = 1;
  Vec3d gradient = {};
  double flux = 0;
  double drag = 0;
  Vec3d momentum = {};

  // `near` is the wall's distance divided by `range`. `layer_fraction` is a wall's contribution to
  // the relative density at a distance of half a spacing.
  SD_INLINE void Add(const Wall& wall, double weight, double near, double range,
                     double layer_fraction) {
    // A layer of W sums to a constant times falloff^(power + 1). The falloff is scaled to be 1 at
    // half a spacing.
    const double falloff = (1 - near * near) / 0.75;
    const double layer = weight * Power<kSmoothingPower>(falloff);
    const double fraction = layer_fraction * layer * falloff;
    const Vec3d slope = wall.surface.normal *
                        (-layer_fraction * layer * (kSmoothingPower + 1) * 2 * near / 0.75 / range);
    gradient = gradient * (1 - fraction) + slope * uncovered;
    flux = flux * (1 - fraction) + Dot(slope, wall.velocity) * uncovered;
    uncovered *= 1 - fraction;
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
    // The wall's distance, the speed at which its motion reduces that distance, and its weight.
    float distance, speed, weight;
  } planes[kMax];
};

// Queries the colliders near each particle, and fills in the WallView.
struct SampleWalls {
  ColliderView colliders;
  LengthScale scale;
  PositionView position;
  WallView out;
  double layer_fraction;
  // May be null. It is written only for the particles whose drag is above zero.
  Out<WallPlanes> planes;

  SD_INLINE void operator()(int32_t i) const {
    const double range = scale.spacing * kWallRangeSpacings;
    const NearWalls walls(colliders, scale.ToMetres(position[i]), range);
    WallSums sums;
    WallPlanes kept = {};
    for (int n = 0; n < walls.count(); ++n) {
      const Wall& wall = walls[n];
      const double weight = walls.Weight(n);
      sums.Add(wall, weight, wall.surface.distance / range, range, layer_fraction);
      if (planes.data == nullptr || weight == 0 || kept.count == WallPlanes::kMax) continue;
      kept.planes[kept.count++] = {
          Cast<float>(wall.surface.normal), static_cast<float>(wall.surface.distance),
          static_cast<float>(Dot(wall.velocity, wall.surface.normal)), static_cast<float>(weight)};
    }
    if (planes.data != nullptr && sums.drag > 0) planes.Set(i, kept);
    out.fraction.Set(i, static_cast<float>(1 - sums.uncovered));
    out.gradient.Set(i, Cast<float>(sums.gradient));
    out.drag.Set(
        i, sums.drag > 0 ? static_cast<float>(2 * sums.drag / (scale.spacing * scale.spacing)) : 0);
    out.clearance.Set(i, static_cast<float>(walls.clearance()));
    if (!out.move()) return;
    out.flux.Set(i, static_cast<float>(sums.flux));
    out.velocity.Set(i, sums.drag > 0 ? Cast<float>(sums.momentum / sums.drag) : Vec3f{});
  }
};

// Updates the walls' fraction and its gradient once the particle has moved by `shift`, in cells. If
// they were held constant over the step, their lag would add energy to the liquid.
struct FollowWalls {
  In<WallPlanes> planes;
  LengthScale scale;
  VectorIn shift;
  In<float> wall_weight;
  double seconds;
  double layer_fraction;
  WallView walls;

  SD_INLINE void operator()(int32_t i) const {
    if (!(walls.drag[i] > 0)) return;
    const double range = scale.spacing * kWallRangeSpacings;
    WallSums sums;
    for (int32_t n = 0; n < planes[i].count; ++n) {
      const auto& plane = planes[i].planes[n];
      const double distance =
          plane.distance + Dot(plane.normal, shift[i]) * scale.cell() - plane.speed * seconds;
      sums.Add({{distance, Cast<double>(plane.normal)}}, plane.weight,
               Clamp(distance / range, kMinFollowedWallDistance, 1.0), range, layer_fraction);
    }
    walls.fraction.Set(i, static_cast<float>((1 - sums.uncovered) * wall_weight[i]));
    walls.gradient.Set(i, Cast<float>(sums.gradient * wall_weight[i]));
  }
};

}  // namespace spindrift
