// The force at a contact: a compliant normal with a damper, and a tangential spring that Coulomb's
// law limits (Cundall and Strack 1979). The spring is carried from step to step, so that nothing
// creeps below the limit.
#pragma once

#include "gpu/math/functions.h"

namespace spindrift {

// Over the longest substep h, a contact whose share of the two masses is μ has a stiffness of
// kContactStiffness · μ / h² and a damping of kContactDamping · μ / h. A particle gives each
// contact a quarter of its mass, which is stable with twelve of them. A rigid body shares itself
// out among its contacts with walls and other rigid bodies, and those are damped critically.
inline constexpr float kContactShare = 0.25F;
inline constexpr float kContactStiffness = 0.6F;
inline constexpr float kContactDamping = 0.9F;
inline constexpr float kRigidStiffness = 0.15F;
inline constexpr float kRigidDamping = 1.4F;

// In spacings: the gap across which particles pull and drag, and the overlap that counts as deep.
inline constexpr float kContactRange = 0.2F;
inline constexpr float kDeepOverlap = 0.1F;

// A contact's friction and slack are kept by one of its two particles, in one of this many places.
// One that finds no place holds as if it had just been made.
inline constexpr int kRemembered = 6;

// The top bit is for walls and rigid bodies.
SD_INLINE uint32_t ContactKey(int64_t id) { return static_cast<uint32_t>(id % 0x7FFFFFFF) + 1; }

// The damping ratio that gives a restitution, as a share of the 1.1 that stands for none.
SD_INLINE float DampingShare(float restitution) {
  const float logarithm = Functions<1>::Log(Max(restitution, 1e-30F));
  return restitution <= 0 ? 1 : -logarithm / Root(9.8696F + logarithm * logarithm) / 1.1F;
}

// What is the same for all contacts in a step.
struct ContactRules {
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

  // Two that are found overlapping are given that much slack, and part calmly as it is taken up.
  // That waits while they are jammed.
  SD_INLINE float Slack(bool is_remembered, float slack, float gap, bool is_young) const {
    const float jammed = Clamp(-gap - kDeepOverlap * spacing, 0.0F, slack);
    if (is_remembered) return Max(Min(slack, -gap) - recovery_speed * seconds, jammed);
    return -gap > (is_young ? 0 : kDeepOverlap * spacing) ? -gap : 0;
  }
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
  SD_INLINE Vec3<Float> Advance(const ContactRules& rules, const Vec3<Float>& normal, Float gap,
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
