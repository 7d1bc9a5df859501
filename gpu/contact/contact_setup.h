// Gives a contact its stiffness, damping, friction and slack. Every contact that contact_law.h
// integrates is set up here: between two particles, two quads, a particle and a collider, or a
// particle and a rigid body.
#pragma once

#include "gpu/contact/contact_law.h"
#include "gpu/model/collider_response.h"
#include "gpu/model/material.h"

namespace spindrift {

// What a contact carries from the step before.
struct ContactHistory {
  bool is_found = false;
  Vec3f spring = {};
  float slack = 0;
};

// The stiffness of a contact that waits for SetUpSplitMass. Its damping and its adhesion are
// factors until then.
inline constexpr float kStiffnessPending = -1;

// The damping ratio that gives a restitution, as a fraction of kInelasticDampingRatio.
SD_INLINE float DampingFraction(float restitution) {
  constexpr float kPiSquared = 9.8696F;
  const float logarithm = Functions<1>::Log(Max(restitution, 1e-30F));
  return restitution <= 0
             ? 1
             : -logarithm / SqrtF(kPiSquared + logarithm * logarithm) / kInelasticDampingRatio;
}

// The other side of a particle's contact.
struct ContactPartner {
  enum class Kind { kParticle, kCollider, kRigidBody };

  Kind kind;
  float friction, static_friction, restitution, adhesion;
  // For a particle: its material's kind, whether it is in a rigid shape-matched body, and for a
  // liquid its drag in kg/s.
  Material::Kind material;
  bool is_rigid;
  float viscous_drag;
  // For a collider: whether particles stick to it.
  bool sticks;

  // A quad counts as a particle.
  static SD_INLINE ContactPartner OfParticle(const Material& own) {
    return {Kind::kParticle, own.friction,     own.static_friction,
            own.restitution, own.adhesion,     own.kind,
            own.is_rigid,    own.viscous_drag, false};
  }
  static SD_INLINE ContactPartner OfCollider(const ContactMaterial& own, const Response& response) {
    const auto friction = static_cast<float>(own.friction);
    return {Kind::kCollider,
            friction,
            friction,
            static_cast<float>(own.restitution),
            0,
            Material::Kind::kRigidBody,
            true,
            0,
            response.sticks()};
  }
  static SD_INLINE ContactPartner OfRigidBody(const Material& own) {
    return {Kind::kRigidBody,
            own.friction,
            own.friction,
            own.restitution,
            0,
            Material::Kind::kRigidBody,
            false,
            0,
            false};
  }
};

// Sets the spring and the damper along the normal. `mass` is the contact's effective mass.
SD_INLINE void SetUpNormal(const ContactSettings& settings, const Material& own,
                           const ContactPartner& other, float mass, Contact<float>& contact) {
  const float h = settings.longest_substep;
  const float restitution = other.sticks ? 0 : Max(own.restitution, other.restitution);
  if (own.is_rigid && other.is_rigid) {
    contact.stiffness = kStiffnessPending;
    contact.damping = DampingFraction(restitution);
  } else if (other.kind == ContactPartner::Kind::kParticle) {
    // This is the formula below, rounded in another order. Released results depend on each order.
    const float per_second = 1 / h;
    contact.stiffness = kContactStiffness * mass * per_second * per_second;
    contact.damping = kContactDamping * mass * per_second;
  } else {
    contact.stiffness = kContactStiffness * mass / (h * h);
    contact.damping = kContactDamping * mass / h;
    if (other.kind != ContactPartner::Kind::kCollider) return;
    // The particle's whole mass bounces off a collider, so the damper can follow the restitution.
    const float ratio =
        Min(kInelasticDampingRatio * DampingFraction(restitution), kMaxColliderDampingRatio);
    contact.damping = 2 * ratio * SqrtF(contact.stiffness) * SqrtF(mass / kContactMassFraction);
  }
}

// Sets the friction and the adhesion, once the spring and the damper are set.
SD_INLINE void SetUpFriction(const ContactSettings& settings, const Material& own,
                             const ContactPartner& other, Contact<float>& contact) {
  if (other.sticks) {
    contact.friction = contact.static_friction = kStickFriction;
    contact.adhesion = kStickOverlap * settings.spacing * (own.is_rigid ? 1 : contact.stiffness);
  } else if (own.is_liquid() || other.material == Material::Kind::kLiquid) {
    // An explicit substep is stable under no more drag than this.
    const float drag =
        Min(own.is_liquid() ? own.viscous_drag : other.viscous_drag, contact.damping / 2);
    contact.friction = contact.static_friction = -drag;
    contact.adhesion = own.is_liquid() ? own.adhesion : other.adhesion;
  } else {
    const bool are_grains = own.kind == Material::Kind::kGrains && other.material == own.kind;
    const float fraction = are_grains ? kGrainFrictionFraction : 1;
    contact.friction = fraction * SqrtF(own.friction * other.friction);
    contact.static_friction = fraction * SqrtF(own.static_friction * other.static_friction);
    contact.adhesion = SqrtF(own.adhesion * other.adhesion);
  }
}

// The contact between a particle of the material `own` and its partner, with no friction spring
// yet.
SD_INLINE Contact<float> SetUpContact(const ContactSettings& settings, const Material& own,
                                      const ContactPartner& other, float mass) {
  Contact<float> contact = {};
  SetUpNormal(settings, own, other, mass, contact);
  SetUpFriction(settings, own, other, contact);
  return contact;
}

// Completes a contact whose stiffness is pending, once mass splitting has given it `mass`.
SD_INLINE void SetUpSplitMass(const ContactSettings& settings, float mass,
                              Contact<float>& contact) {
  const float per_second = 1 / settings.longest_substep;
  contact.stiffness = kRigidStiffness * mass * per_second * per_second;
  contact.damping = contact.damping * kRigidDamping * mass * per_second;
  contact.adhesion *= contact.stiffness;
}

// Returns a contact's slack: the overlap that it tolerates in this step, in metres. A pair that is
// first found overlapping gets that much slack, and separates gently as the slack shrinks. The
// shrinking pauses while the pair is jammed. Any overlap counts for a newborn particle, and only a
// deep one otherwise.
SD_INLINE float SetUpSlack(const ContactSettings& settings, const ContactHistory& before, float gap,
                           bool is_newborn) {
  const float deep = kDeepOverlap * settings.spacing;
  if (!before.is_found) return -gap > (is_newborn ? 0 : deep) ? -gap : 0;
  const float jammed = Clamp(-gap - deep, 0.0F, before.slack);
  return Max(Min(before.slack, -gap) - settings.recovery_speed * settings.seconds, jammed);
}

}  // namespace spindrift
