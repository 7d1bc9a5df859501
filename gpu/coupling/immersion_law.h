// The impulse between one immersed point and the liquid over a step. The forces are those of Maxey
// and Riley 1983, without the history term: ρV(Du/Dt - g), added mass and drag. They are implicit
// in the velocities of both the point and its sample, so no density or viscosity is unstable.
#pragma once

#include "gpu/coupling/immersion_sample.h"
#include "gpu/math/functions.h"

namespace spindrift {

struct ImmersedPoint {
  // The fraction of its ImmersedShape that the point stands for.
  double share;
  // In kg. The inverse is zero for a point that is pinned or kinematic.
  double mass, inverse_mass;
  // Its velocity at the start of the step, and at the end if there were no liquid.
  Vec3d start_velocity, dry_velocity;
  // A unit vector, or zero for a sphere.
  Vec3d axis;
  // From 0 to 1, for a grain. See LiquidSample::packing.
  double packing;
};

// A point's impulse, as a linear function of its velocity at the end of the step.
struct ImmersionLaw {
  Vec3d axis = {};
  // The impulse of the pressure that bears the liquid's weight. The liquid gets no reaction to it,
  // because its particles fill the point's volume too, and so that pressure is already in balance.
  Vec3d buoyancy = {};
  // The rest of the impulse is `pull` less the velocity times these masses.
  Vec3d pull = {};
  double across = 0, along = 0;
  Vec3d start_velocity = {};
  // A bound on the impulse of the point's weight and buoyancy.
  double weight = 0;
  // From LiquidSample. The mass is zero for a point that is dry.
  double weighted_mass = 0, density = 0, viscosity = 0, fill = 0;

  SD_INLINE Vec3d Resist(const Vec3d& velocity) const {
    return velocity * across + axis * (Dot(axis, velocity) * (along - across));
  }
  SD_INLINE Vec3d ImpulseAt(const Vec3d& velocity) const {
    return buoyancy + pull - Resist(velocity);
  }

  // The change of velocity of a liquid particle of unit weight. A floor or a tether may yet stop
  // the point from falling or rising in this step, so the liquid is not made to follow that.
  // Otherwise a resting point would drive a current for ever.
  SD_INLINE Vec3f ReactionAt(const Vec3d& velocity, const Vec3d& up) const {
    if (weighted_mass == 0) return {};
    const double unsure = Clamp(Dot(Resist(velocity - start_velocity), up), -weight, weight);
    return Cast<float>((Resist(velocity) - pull - up * unsure) / weighted_mass);
  }
};

// The law in one direction, across the axis or along it. Its vectors lie in that direction.
struct DirectionalLaw {
  // The inputs. `inertia` is the part of `pull` that is not drag.
  Vec3d inertia, liquid_velocity, start_velocity, buoyed_velocity;
  double carried_mass, added_mass, bobbing_mass;
  // The results.
  Vec3d pull = {};
  double mass = 0;

  SD_INLINE void Solve(const ImmersedShape::Direction& shape, const ImmersedPoint& point,
                       const LiquidSample& liquid, const ImmersionSettings& settings) {
    const double voidage = 1 - (1 - kPackedVoidage) * point.packing;
    const double hindrance =
        point.packing > 0 ? Functions<1>::Power(static_cast<float>(voidage), kVoidageExponent) : 1;
    const double exposure = point.share * liquid.fill * settings.seconds;
    const double spread = settings.has_implicit_viscosity ? liquid.viscosity * exposure : 0;
    const double yielding_mass = liquid.mass + shape.entrainment.stokes * spread;
    // In a steady creep, the sample's yield is part of its entrainment, and must not count twice.
    const double creep = shape.drag.stokes * spread / yielding_mass;
    double speed = Length(liquid_velocity - start_velocity);
    for (int iteration = 0; iteration < kDragIterations; ++iteration) {
      const double drag = shape.drag.At(liquid.density, liquid.viscosity, speed * voidage);
      const double entrainment = shape.entrainment.At(liquid.density, liquid.viscosity, speed);
      // The sample moves along with the point, and so shows only this fraction of its speed. In a
      // crowd, that motion is the crowd's own, and is real.
      const double slip_fraction =
          Max(1 - (1 - point.packing) * (liquid.fill * drag / Max(entrainment, 1 / kFar) + creep),
              kMinSlipFraction);
      const double drag_mass = drag * hindrance / slip_fraction * exposure + bobbing_mass;
      const double yield = 1 + (carried_mass + added_mass + drag_mass) / yielding_mass;
      pull = (inertia + liquid_velocity * drag_mass) / yield;
      mass = (added_mass + drag_mass) / yield;
      const Vec3d end =
          (buoyed_velocity + pull * point.inverse_mass) / (1 + mass * point.inverse_mass);
      const double next =
          Length(liquid_velocity - (pull - end * mass) / yielding_mass - end) / slip_fraction;
      // Where drag dominates, the next speed goes as one over the last, so their geometric mean is
      // the answer.
      speed = iteration == 0 ? next : Sqrt(speed * next);
    }
  }
};

SD_OUTLINE ImmersionLaw LawOf(const ImmersedShape& shape, const ImmersedPoint& point,
                              const LiquidSample& liquid, const ImmersionSettings& settings) {
  if (liquid.fill == 0) return {};
  const double seconds = settings.seconds;
  const double fall_speed = settings.gravity * seconds;
  const double wet_density = liquid.density * point.share * liquid.fill;
  const double displaced_mass = wet_density * shape.volume;
  const double carried_mass = Min(displaced_mass, kMaxCarriedFraction * liquid.mass);
  // The part of the liquid's acceleration that gravity can account for, as in a free fall.
  const Vec3d fall =
      settings.up * Clamp(Dot(liquid.velocity_change, settings.up), -fall_speed, fall_speed);
  const Vec3d buoyancy = settings.up * (displaced_mass * fall_speed) + fall * carried_mass;
  // At the surface buoyancy is a spring, which is implicit too.
  const double stiffness =
      liquid.density * point.share * shape.volume * settings.gravity * liquid.fill_slope;

  const auto solve = [&](const ImmersedShape::Direction& direction, bool is_along) SD_LAMBDA {
    const auto project = [&](const Vec3d& v) SD_LAMBDA {
      const Vec3d along = point.axis * Dot(point.axis, v);
      return is_along ? along : v - along;
    };
    const double added_mass = wet_density * direction.added_volume;
    DirectionalLaw law = {
        project((liquid.velocity_change - fall) * carried_mass +
                (liquid.velocity_change + point.start_velocity) * added_mass),
        project(liquid.velocity),
        project(point.start_velocity),
        project(point.dry_velocity + buoyancy * point.inverse_mass),
        carried_mass,
        added_mass,
        seconds * (stiffness * seconds +
                   2 * kBobbingDampingRatio * Sqrt(stiffness * (displaced_mass + added_mass)))};
    law.Solve(direction, point, liquid, settings);
    return law;
  };
  const DirectionalLaw across = solve(shape.across, false);
  ImmersionLaw law = {point.axis,
                      buoyancy,
                      across.pull,
                      across.mass,
                      across.mass,
                      point.start_velocity,
                      (point.mass + displaced_mass) * fall_speed,
                      liquid.weighted_mass,
                      liquid.density,
                      liquid.viscosity,
                      liquid.fill};
  if (point.axis == Vec3d{}) return law;
  const DirectionalLaw along = solve(shape.along, true);
  law.pull += along.pull;
  law.along = along.mass;
  return law;
}

}  // namespace spindrift
