// The force at a contact: a compliant normal with a damper, and a tangential spring that Coulomb's
// law limits (Cundall and Strack 1979). The spring is carried from step to step, so that nothing
// creeps below the limit.
#pragma once

#include "gpu/math/functions.h"
#include "gpu/model/tuning/contact.h"

namespace spindrift {

// The top bit is for walls and rigid bodies.
SD_INLINE uint32_t ContactKey(int64_t id) { return static_cast<uint32_t>(id % 0x7FFFFFFF) + 1; }

// What is the same for all contacts in a step.
struct ContactSettings {
  float spacing;
  float seconds;
  float substep;
  // The longest substep, which sets the stiffness.
  float longest_substep;
  // The speed from which friction is kinetic, and that at which slack is taken up.
  float slip_speed;
  float recovery_speed;
  // No older particle is taken for newborn.
  float youth;
};

// Of W contacts, as one side sees them.
template <class Float>
struct Contact {
  Float stiffness, damping;
  // A negative friction is a liquid's drag, in kg/s.
  Float friction, static_friction;
  Float pull;
  Vec3<Float> spring;

  // `normal` points to the other side, and `relative` is that side's velocity less this one's.
  template <int W>
  SD_INLINE Vec3<Float> Advance(const ContactSettings& rules, const Vec3<Float>& normal, Float gap,
                                const Vec3<Float>& relative) {
    using F = Functions<W>;
    const Float zero = {};
    const Float parting = Dot(relative, normal);
    // Shorter substeps, as fast particles bring, stiffen only a deep overlap. Piles at rest then
    // do not feel them.
    const float haste = rules.longest_substep / rules.substep;
    const Float deep = Max(-gap - kDeepOverlap * rules.spacing, zero);
    Float push = stiffness * Fma(deep, F::Of(haste * haste - 1), -gap) -
                 damping * parting * (deep > 0.0F ? F::Of(haste) : F::Of(1));
    push = gap < 0.0F ? push : zero;
    const Float nearness =
        Clamp(1.0F - gap * (1 / (kContactRange * rules.spacing)), zero, F::Of(1));

    const Vec3<Float> sliding = Fma(normal, -parting, relative);
    spring = Fma(sliding, stiffness * (rules.substep / 2), spring);
    spring = Fma(normal, -Dot(spring, normal), spring);
    const Vec3<Float> held = Fma(sliding, damping * 0.5F, spring);
    const Float stillness =
        Max(1.0F - Dot(sliding, sliding) * (1 / (rules.slip_speed * rules.slip_speed)), zero);
    const Float limit =
        Max(Fma(static_friction - friction, stillness, friction), zero) * Max(push, zero);
    const Float kept = Min(limit / Root(Max(Dot(held, held), F::Of(1e-36F))), F::Of(1));
    spring = spring * kept;
    return Fma(normal, pull * nearness - push,
               Fma(sliding, Max(-friction, zero) * nearness, held * kept));
  }
};

}  // namespace spindrift
