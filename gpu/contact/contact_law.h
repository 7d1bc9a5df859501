// The discrete element method's (DEM) contact force: a spring and a damper along the normal, and a
// tangential spring that Coulomb's law limits (Cundall and Strack 1979). The tangential spring is
// carried from step to step, so that a load below the friction limit causes no creep.
#pragma once

#include "gpu/math/functions.h"
#include "gpu/model/tuning/contact.h"

namespace spindrift {

// The key of a contact with the particle `id` in a contact history. It is never zero, which marks
// an empty entry, and its top bit is clear, because that marks colliders and rigid bodies.
SD_INLINE uint32_t ContactKey(int64_t id) { return static_cast<uint32_t>(id % 0x7FFFFFFF) + 1; }

// The settings that all contacts in a step have in common.
struct ContactSettings {
  float spacing;
  // The lengths of the step and of one substep.
  float seconds;
  float substep;
  // The longest substep, which sets the stiffness.
  float longest_substep;
  // The sliding speed from which friction is kinetic, and the speed at which slack shrinks.
  float slip_speed;
  float recovery_speed;
  // A particle of at most this age, in seconds, counts as newborn; see SetUpSlack.
  float max_newborn_age;
};

// The coefficients and the state of one contact in each SIMD lane, as one side sees it.
template <class Float>
struct Contact {
  Float stiffness, damping;
  // Coulomb's coefficients. A liquid has viscous drag instead, and both then hold that drag,
  // negated. No contact needs friction and drag at once, so this saves a column of the
  // ContactTable.
  Float friction, static_friction;
  // The attraction at zero gap, in newtons.
  Float adhesion;
  // The force in the tangential spring.
  Vec3<Float> spring;

  // In kg/s. It is zero unless one side is a liquid.
  SD_INLINE Float viscous_drag() const { return Max(-friction, Float{}); }

  // Advances the tangential spring by one substep, and returns the force on this side. `normal`
  // points to the other side, and `relative` is that side's velocity minus this side's.
  template <int W>
  SD_INLINE Vec3<Float> Advance(const ContactSettings& settings, const Vec3<Float>& normal,
                                Float gap, const Vec3<Float>& relative) {
    using F = Functions<W>;
    const Float zero = {};
    const Float normal_speed = Dot(relative, normal);
    // Fast particles shorten the substep, which allows a stiffer contact. Only the deep part of an
    // overlap is stiffened, so that piles at rest are not disturbed when the substep changes.
    const float substep_ratio = settings.longest_substep / settings.substep;
    const Float deep_overlap = Max(-gap - kDeepOverlap * settings.spacing, zero);
    Float normal_force =
        stiffness * Fma(deep_overlap, F::Of(substep_ratio * substep_ratio - 1), -gap) -
        damping * normal_speed * (deep_overlap > 0.0F ? F::Of(substep_ratio) : F::Of(1));
    normal_force = gap < 0.0F ? normal_force : zero;
    const Float range_falloff =
        Clamp(1.0F - gap * (1 / (kContactRange * settings.spacing)), zero, F::Of(1));

    const Vec3<Float> sliding = Fma(normal, -normal_speed, relative);
    spring = Fma(sliding, stiffness * (settings.substep * kTangentialStiffnessFraction), spring);
    spring = Fma(normal, -Dot(spring, normal), spring);
    const Vec3<Float> trial_friction = Fma(sliding, damping * kTangentialDampingFraction, spring);
    const Float static_weight =
        Max(1.0F - Dot(sliding, sliding) * (1 / (settings.slip_speed * settings.slip_speed)), zero);
    const Float limit = Max(Fma(static_friction - friction, static_weight, friction), zero) *
                        Max(normal_force, zero);
    const Float friction_scale =
        Min(limit / SqrtF(Max(Dot(trial_friction, trial_friction), F::Of(1e-36F))), F::Of(1));
    spring = spring * friction_scale;
    return Fma(normal, adhesion * range_falloff - normal_force,
               Fma(sliding, viscous_drag() * range_falloff, trial_friction * friction_scale));
  }
};

}  // namespace spindrift
