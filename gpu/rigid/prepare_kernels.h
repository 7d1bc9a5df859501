// Converts manifolds to the solver's contact rows before the substeps, and stores the rows' forces
// in the manifolds afterwards.
#pragma once

#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/contact_rows.h"
#include "gpu/rigid/pre_solve_kernel.h"

namespace spindrift {

SD_INLINE Vec3f TangentTo(const Vec3f& n) {
  const Vec3f across = Abs(n.x) > 0.6F ? Vec3f{n.y, -n.x, 0} : Vec3f{0, n.z, -n.y};
  return across / SqrtF(Dot(across, across));
}

struct PrepareContacts {
  BodyView view;
  In<Constraint> constraints;
  In<Manifold> manifolds;
  float seconds, substep, gravity;
  Out<float> rows;

  SD_INLINE void operator()(int32_t i) const {
    const Row row(rows, i);
    const Constraint& constraint = constraints[i];
    if (constraint.number == Constraint::kPadding) {
      for (int field = 0; field < Row::kFields; ++field) row.Set(field, 0);
      for (int side = 0; side < 2; ++side) row.Set(Row::kBodies + side, FloatOf(view.count));
      return;
    }
    const Manifold& manifold = manifolds[constraint.number];
    const Body& a = view.bodies[constraint.a];
    const Body& b = view.bodies[constraint.b];
    for (int side = 0; side < 2; ++side) {
      const Body& body = side == 0 ? a : b;
      row.Set(Row::kBodies + side, FloatOf(side == 0 ? constraint.a : constraint.b));
      row.Set(Row::kInverseMass + side, body.inverse_mass);
      row.Set(Row::kInverseInertia + 6 * side, body.inverse_inertia.diagonal);
      row.Set(Row::kInverseInertia + 6 * side + 3, body.inverse_inertia.off);
    }
    const WorldManifold contact(manifold, a, b);
    const float inner_radius =
        Min(view.ShapeOf(a).inner_radius, view.ShapeOf(b.is_world() ? a : b).inner_radius);
    const bool sticks = (manifold.flags & Manifold::kSticks) != 0;
    row.Set(Row::kNormal, contact.normal);
    row.Set(Row::kArmOffset, contact.arm_offset);
    row.Set(Row::kMaxPushOutSpeed, SqrtF(kPushOutAcceleration * inner_radius));
    row.Set(Row::kWarmStartDecay, kWarmStartDecayRate / SqrtF(kPushOutAcceleration * inner_radius));
    row.Set(Row::kMaxStickyGap, sticks ? kStickyGap * inner_radius : Row::kNeverSticks);
    row.Set(Row::kFriction, sticks ? 0 : manifold.friction);
    row.Set(Row::kCount, static_cast<float>(manifold.count));

    // Friction acts at a weighted mean of the points that are nearest to touching.
    Vec3f centre = {};
    float total = 0;
    for (int n = 0; n < manifold.count; ++n) {
      const float weight = Max(1 - (contact.gaps[n] - contact.gaps[contact.nearest]) /
                                       (kFrictionCentreGap * inner_radius),
                               0.0F);
      centre += contact.arms[n] * weight;
      total += weight;
    }
    centre = centre / total;
    for (int n = 0; n < 4; ++n) SetPoint(row, manifold, contact, a, b, n, centre, inner_radius);
    SetFriction(row, manifold, contact, a, b, centre);
  }

 private:
  using Row = ContactRow<1>;

  // The relative velocity along `to` that a unit impulse along `by` gives the two bodies at a
  // point.
  static SD_INLINE float InverseMass(const Body& a, const Body& b, const Vec3f& arm,
                                     const Vec3f& arm_offset, const Vec3f& by, const Vec3f& to) {
    return (a.inverse_mass + b.inverse_mass) * Dot(by, to) +
           Dot(a.inverse_inertia * Cross(arm, by), Cross(arm, to)) +
           Dot(b.inverse_inertia * Cross(arm + arm_offset, by), Cross(arm + arm_offset, to));
  }

  SD_INLINE void SetPoint(const Row& row, const Manifold& manifold, const WorldManifold& contact,
                          const Body& a, const Body& b, int n, const Vec3f& centre,
                          float inner_radius) const {
    const auto set = [&](int field, const auto& value)
                         SD_LAMBDA { row.Set(Row::OfPoint(n, field), value); };
    if (n >= manifold.count) {
      for (int field = 0; field < Row::kPointFields; ++field) set(field, 0.0F);
      return;
    }
    const Vec3f& normal = contact.normal;
    const Vec3f& arm = contact.arms[n];
    const Vec3f spoke = Cross(arm - centre, normal);
    set(Row::kLever, Cross(arm, normal));
    set(Row::kGap, contact.gaps[n]);
    set(Row::kColliderSpeed, manifold.points[n].collider_speed);
    set(Row::kMass, 1 / InverseMass(a, b, arm, contact.arm_offset, normal, normal));
    set(Row::kImpulse, manifold.points[n].force * substep);
    set(Row::kMaxImpulse, 0.0F);
    set(Row::kRadius, SqrtF(Dot(spoke, spoke)));
    float bounce_speed = 0;
    if (manifold.restitution > 0 && (manifold.flags & Manifold::kSticks) == 0) {
      // The point bounces with the speed that it will have at the impact, unless that is too slow
      // to see.
      const float approach = Max(-Dot(contact.RelativeVelocity(manifold, a, b, n), normal), 0.0F);
      const float approach_acceleration =
          -Dot(a.acceleration.linear - b.acceleration.linear, normal);
      const float speed = SqrtF(
          Max(approach * approach + 2 * approach_acceleration * Max(contact.gaps[n], 0.0F), 0.0F));
      if (speed > Max(kRestitutionThresholdSteps * gravity * seconds,
                      kRestitutionThresholdFraction * SqrtF(gravity * inner_radius)))
        bounce_speed = speed * manifold.restitution;
    }
    set(Row::kBounceSpeed, bounce_speed);
  }

  SD_INLINE void SetFriction(const Row& row, const Manifold& manifold, const WorldManifold& contact,
                             const Body& a, const Body& b, const Vec3f& centre) const {
    const Vec3f& normal = contact.normal;
    const Vec3f u = TangentTo(normal);
    const Vec3f v = Cross(normal, u);
    const float uu = InverseMass(a, b, centre, contact.arm_offset, u, u);
    const float uv = InverseMass(a, b, centre, contact.arm_offset, u, v) / uu;
    const float vv = InverseMass(a, b, centre, contact.arm_offset, v, v) / uu;
    const Vec3f target = manifold.collider_velocity + manifold.surface_velocity;
    row.Set(Row::kTangent, u);
    row.Set(Row::kFrictionCentre, centre);
    row.Set(Row::kFrictionMass, Vec3f{vv, -uv, 1} / (uu * (vv - uv * uv)));
    row.Set(Row::kFrictionMass + 3,
            1 / Dot((a.inverse_inertia + b.inverse_inertia) * normal, normal));
    row.Set(Row::kFrictionTarget, Vec3f{Dot(target, u), Dot(target, v), manifold.collider_spin});
    row.Set(Row::kFrictionImpulse,
            Vec3f{Dot(manifold.friction_force, u), Dot(manifold.friction_force, v),
                  manifold.friction_torque} *
                substep);
  }
};

// Stores the last substep's forces to warm start the next step, and reports the contacts that have
// begun.
struct StoreContactForces {
  BodyView view;
  In<Constraint> constraints;
  Out<float> rows;
  float substep;
  BodyContactReporter reporter;
  Out<Manifold> manifolds;

  SD_INLINE void operator()(int32_t i) const {
    using Row = ContactRow<1>;
    const Constraint& constraint = constraints[i];
    if (constraint.number == Constraint::kPadding) return;
    const Row row(rows, i);
    Manifold manifold = manifolds[constraint.number];
    float max_impulse = 0;
    float gap = 1e30F;
    for (int n = 0; n < manifold.count; ++n) {
      manifold.points[n].force = row[Row::OfPoint(n, Row::kImpulse)] / substep;
      max_impulse = Max(max_impulse, row[Row::OfPoint(n, Row::kMaxImpulse)]);
      gap = Min(gap, row[Row::OfPoint(n, Row::kGap)]);
    }
    const Vec3f friction = row.Vector(Row::kFrictionImpulse) / substep;
    const Vec3f u = row.Vector(Row::kTangent);
    manifold.friction_force = u * friction.x + Cross(row.Vector(Row::kNormal), u) * friction.y;
    manifold.friction_torque = friction.z;
    const Body& a = view.bodies[constraint.a];
    if (gap > kContactEndGap * view.ShapeOf(a).inner_radius)
      manifold.flags &= ~Manifold::kHasTouched;
    if (max_impulse > 0 && (manifold.flags & Manifold::kHasTouched) == 0) {
      manifold.flags |= Manifold::kHasTouched;
      reporter.Report(manifold, a, view.bodies[constraint.b]);
    }
    manifolds.Set(constraint.number, manifold);
  }
};

}  // namespace spindrift
