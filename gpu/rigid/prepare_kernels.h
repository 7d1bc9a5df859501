// From manifolds to rows, and back.
#pragma once

#include "gpu/rigid/contact_rows.h"
#include "gpu/rigid/review_kernel.h"

namespace spindrift {

SD_INLINE Vec3f TangentTo(const Vec3f& n) {
  const Vec3f across = Abs(n.x) > 0.6F ? Vec3f{n.y, -n.x, 0} : Vec3f{0, n.z, -n.y};
  return across / Root(Dot(across, across));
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
    if (constraint.number < 0) {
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
    const Touch touch(manifold, a, b);
    const float inner = Min(view.ShapeOf(a).inner, view.ShapeOf(b.id < 0 ? a : b).inner);
    const bool sticks = (manifold.flags & Manifold::kSticks) != 0;
    row.Set(Row::kNormal, touch.normal);
    row.Set(Row::kBetween, touch.between);
    // Bodies that overlap part at half the speed of a fall through their size.
    row.Set(Row::kRecovery, Root(2.5F * inner));
    row.Set(Row::kFading, 8 / Root(2.5F * inner));
    row.Set(Row::kSticky, sticks ? 0.02F * inner : -1e30F);
    row.Set(Row::kFriction, sticks ? 0 : manifold.friction);
    row.Set(Row::kCount, static_cast<float>(manifold.count));

    // Friction acts among the points that are nearest to touching.
    Vec3f centre = {};
    float total = 0;
    for (int n = 0; n < manifold.count; ++n) {
      const float weight =
          Max(1 - (touch.gaps[n] - touch.gaps[touch.nearest]) / (0.02F * inner), 0.0F);
      centre += touch.arms[n] * weight;
      total += weight;
    }
    centre = centre / total;
    for (int n = 0; n < 4; ++n) SetPoint(row, manifold, touch, a, b, n, centre, inner);
    SetFriction(row, manifold, touch, a, b, centre);
  }

 private:
  using Row = ContactRow<1>;

  // The speed along `to` that a unit impulse along `by` gives the two at a point.
  static SD_INLINE float Yield(const Body& a, const Body& b, const Vec3f& arm, const Vec3f& between,
                               const Vec3f& by, const Vec3f& to) {
    return (a.inverse_mass + b.inverse_mass) * Dot(by, to) +
           Dot(a.inverse_inertia * Cross(arm, by), Cross(arm, to)) +
           Dot(b.inverse_inertia * Cross(arm + between, by), Cross(arm + between, to));
  }

  SD_INLINE void SetPoint(const Row& row, const Manifold& manifold, const Touch& touch,
                          const Body& a, const Body& b, int n, const Vec3f& centre,
                          float inner) const {
    const auto set = [&](int field, const auto& value)
                         SD_LAMBDA { row.Set(Row::OfPoint(n, field), value); };
    if (n >= manifold.count) {
      for (int field = 0; field < Row::kPointFields; ++field) set(field, 0.0F);
      return;
    }
    const Vec3f& normal = touch.normal;
    const Vec3f& arm = touch.arms[n];
    const Vec3f spoke = Cross(arm - centre, normal);
    set(Row::kLever, Cross(arm, normal));
    set(Row::kGap, touch.gaps[n]);
    set(Row::kSpeed, manifold.points[n].speed);
    set(Row::kMass, 1 / Yield(a, b, arm, touch.between, normal, normal));
    set(Row::kImpulse, manifold.points[n].force * substep);
    set(Row::kPeak, 0.0F);
    set(Row::kRadius, Root(Dot(spoke, spoke)));
    float rebound = 0;
    if (manifold.restitution > 0 && (manifold.flags & Manifold::kSticks) == 0) {
      // It rebounds from the speed that it has when it gets there, unless that is too slow to see.
      const float approach = Max(-Dot(touch.Relative(manifold, a, b, n), normal), 0.0F);
      const float gain = -Dot(a.acceleration.linear - b.acceleration.linear, normal);
      const float speed =
          Root(Max(approach * approach + 2 * gain * Max(touch.gaps[n], 0.0F), 0.0F));
      if (speed > Max(1.5F * gravity * seconds, 0.2F * Root(gravity * inner)))
        rebound = speed * manifold.restitution;
    }
    set(Row::kRebound, rebound);
  }

  SD_INLINE void SetFriction(const Row& row, const Manifold& manifold, const Touch& touch,
                             const Body& a, const Body& b, const Vec3f& centre) const {
    const Vec3f& normal = touch.normal;
    const Vec3f u = TangentTo(normal);
    const Vec3f v = Cross(normal, u);
    const float uu = Yield(a, b, centre, touch.between, u, u);
    const float uv = Yield(a, b, centre, touch.between, u, v) / uu;
    const float vv = Yield(a, b, centre, touch.between, v, v) / uu;
    const Vec3f target = manifold.carried + manifold.belt;
    row.Set(Row::kTangent, u);
    row.Set(Row::kCentre, centre);
    row.Set(Row::kGripMass, Vec3f{vv, -uv, 1} / (uu * (vv - uv * uv)));
    row.Set(Row::kGripMass + 3, 1 / Dot((a.inverse_inertia + b.inverse_inertia) * normal, normal));
    row.Set(Row::kGripTarget, Vec3f{Dot(target, u), Dot(target, v), manifold.carried_spin});
    row.Set(Row::kGrip,
            Vec3f{Dot(manifold.grip, u), Dot(manifold.grip, v), manifold.torque} * substep);
  }
};

// Keeps the last substep's forces, and reports the contacts that have begun.
struct RememberForces {
  BodyView view;
  In<Constraint> constraints;
  Out<float> rows;
  float substep;
  TouchReporter reporter;
  Out<Manifold> manifolds;

  SD_INLINE void operator()(int32_t i) const {
    using Row = ContactRow<1>;
    const Constraint& constraint = constraints[i];
    if (constraint.number < 0) return;
    const Row row(rows, i);
    Manifold manifold = manifolds[constraint.number];
    float peak = 0;
    float gap = 1e30F;
    for (int n = 0; n < manifold.count; ++n) {
      manifold.points[n].force = row[Row::OfPoint(n, Row::kImpulse)] / substep;
      peak = Max(peak, row[Row::OfPoint(n, Row::kPeak)]);
      gap = Min(gap, row[Row::OfPoint(n, Row::kGap)]);
    }
    const Vec3f grip = row.Vector(Row::kGrip) / substep;
    const Vec3f u = row.Vector(Row::kTangent);
    manifold.grip = u * grip.x + Cross(row.Vector(Row::kNormal), u) * grip.y;
    manifold.torque = grip.z;
    const Body& a = view.bodies[constraint.a];
    if (gap > 0.01F * view.ShapeOf(a).inner) manifold.flags &= ~Manifold::kHasTouched;
    if (peak > 0 && (manifold.flags & Manifold::kHasTouched) == 0) {
      manifold.flags |= Manifold::kHasTouched;
      reporter.Report(manifold, a, view.bodies[constraint.b]);
    }
    manifolds.Set(constraint.number, manifold);
  }
};

}  // namespace spindrift
