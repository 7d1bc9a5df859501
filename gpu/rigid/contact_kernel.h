// Solves the contacts of one colour by sequential impulses, W at a time in SIMD lanes. No two
// contacts of a colour move the same body. A speculative point, which still has a gap, may close
// that gap within the substep and no more.
#pragma once

#include "gpu/device/transpose.h"
#include "gpu/rigid/contact_rows.h"

namespace spindrift {

struct SolveContacts {
  Out<float> rows;
  SolverState solver_state;
  SolverPass pass;

  // Each colour is padded to whole tiles, so no lane needs a mask.
  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    Solve(ContactRow<W>(rows, at.first));
  }
  SD_INLINE void SolveOne(int32_t i) const { Solve(ContactRow<1>(rows, i)); }

 private:
  // The limit of friction at a sticky contact. It is never reached, and its square is still finite.
  static constexpr float kUnlimitedImpulse = 1e18F;

  // One of the two bodies of each lane's contact.
  template <int W>
  struct Side {
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    using Row = ContactRow<W>;

    SD_INLINE Side(const Row& row, int side, In<Twist> twists)
        : body(BitsOf(row[Row::kBodies + side])),
          inverse_mass(row[Row::kInverseMass + side]),
          inverse_inertia{row.Vector(Row::kInverseInertia + 6 * side),
                          row.Vector(Row::kInverseInertia + 6 * side + 3)} {
      Transposed<Twist, W> all;
      all.Gather(twists, body);
      linear = {all.words[0], all.words[1], all.words[2]};
      angular = {all.words[3], all.words[4], all.words[5]};
    }

    SD_INLINE void ApplyImpulse(const Vector& impulse, const Vector& moment) {
      linear = Fma(impulse, inverse_mass, linear);
      angular += inverse_inertia * moment;
    }
    SD_INLINE void Store(Out<Twist> twists) const {
      Transposed<Twist, W>{{linear.x, linear.y, linear.z, angular.x, angular.y, angular.z}}.Scatter(
          twists, body, inverse_mass);
    }

    Wide<int32_t, W> body;
    Float inverse_mass;
    Symmetric<Float> inverse_inertia;
    Vector linear, angular;
  };

  template <int W>
  SD_INLINE void Solve(const ContactRow<W>& row) const {
    using Row = ContactRow<W>;
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    if (!AnyBelow(-row[Row::kCount], 0)) return;
    Side<W> a(row, 0, solver_state.velocities), b(row, 1, solver_state.velocities);
    const Vector normal = row.Vector(Row::kNormal);
    const Vector lever_offset = Cross(row.Vector(Row::kArmOffset), normal);
    const bool uses_gap =
        pass.kind == SolverPass::Kind::kSolve || pass.kind == SolverPass::Kind::kRelax;
    // Since the start of the step, a point's gap has grown by gap_change + its lever · tilt.
    Float gap_change = {};
    Vector tilt = {};
    if (uses_gap) {
      const Side<W> moved_a(row, 0, solver_state.displacements),
          moved_b(row, 1, solver_state.displacements);
      gap_change =
          Dot(moved_a.linear - moved_b.linear, normal) - Dot(moved_b.angular, lever_offset);
      tilt = moved_a.angular - moved_b.angular;
    }
    Float total_impulse = {}, total_moment = {}, sticky_limit = {};
    for (int visit = 0; visit < 4; ++visit) {
      const int n = pass.is_reversed ? 3 - visit : visit;
      const auto field = [n](int which) SD_LAMBDA { return Row::OfPoint(n, which); };
      const Vector lever = row.Vector(field(Row::kLever));
      Float impulse = row[field(Row::kImpulse)];
      Float change = impulse;
      if (pass.kind != SolverPass::Kind::kWarmStart) {
        const Float speed = Dot(a.linear - b.linear, normal) + Dot(a.angular - b.angular, lever) -
                            Dot(b.angular, lever_offset) - row[field(Row::kColliderSpeed)];
        const Float gap = row[field(Row::kGap)] + gap_change + Dot(lever, tilt) -
                          row[field(Row::kColliderSpeed)] * pass.elapsed;
        // A sticky point that is pulling stays stuck, however far a blow has drawn it away.
        const auto is_stuck = Min(gap - row[Row::kMaxStickyGap], impulse) < 0.0F;
        const Float unclamped = uses_gap ? NormalImpulse(row, n, speed, gap, is_stuck)
                                         : RestitutionImpulse(row, n, speed);
        const Float next = is_stuck ? unclamped : Max(unclamped, Float{});
        sticky_limit = is_stuck ? Splat<W>(kUnlimitedImpulse) : sticky_limit;
        change = next - impulse;
        impulse = next;
        // A blow passes through a pile over several substeps. If each were warm started with the
        // whole of the last one's impulse, the pile would spring back. So a separating point keeps
        // less of its impulse.
        const Float separating_speed =
            pass.kind == SolverPass::Kind::kRelax ? Max(speed, Float{}) : Float{};
        row.Set(
            field(Row::kImpulse),
            is_stuck ? next : next / Fma(separating_speed, row[Row::kWarmStartDecay], Splat<W>(1)));
        row.Set(field(Row::kMaxImpulse), Max(row[field(Row::kMaxImpulse)], next));
      }
      a.ApplyImpulse(normal * change, lever * change);
      b.ApplyImpulse(normal * -change, (lever + lever_offset) * -change);
      total_impulse += impulse;
      total_moment = Fma(impulse, row[field(Row::kRadius)], total_moment);
    }
    if (pass.kind != SolverPass::Kind::kRestitution)
      SolveFriction(row, normal, Fma(total_impulse, row[Row::kFriction], sticky_limit),
                    Fma(total_moment, row[Row::kFriction], sticky_limit), a, b);
    a.Store(solver_state.velocities);
    b.Store(solver_state.velocities);
  }

  // Returns the accumulated normal impulse that point `n` should have, before clamping.
  template <int W, class Float, class Mask>
  SD_INLINE Float NormalImpulse(const ContactRow<W>& row, int n, Float speed, Float gap,
                                Mask is_stuck) const {
    using Row = ContactRow<W>;
    const Float mass = row[Row::OfPoint(n, Row::kMass)];
    const Float impulse = row[Row::OfPoint(n, Row::kImpulse)];
    const Softness& soft = pass.softness;
    const Float soft_impulse =
        (impulse - mass * (speed + Max(gap * soft.bias_rate, -row[Row::kMaxPushOutSpeed]))) *
        soft.mass_scale;
    const Float speculative_impulse = impulse - mass * (speed + gap * (1 / pass.substep));
    return is_stuck ? soft_impulse : gap > 0.0F ? speculative_impulse : soft_impulse;
  }

  // The same for the restitution pass. Only a point that has pushed during the step bounces.
  template <int W, class Float>
  static SD_INLINE Float RestitutionImpulse(const ContactRow<W>& row, int n, Float speed) {
    using Row = ContactRow<W>;
    const Float bounce_speed = row[Row::OfPoint(n, Row::kBounceSpeed)];
    const Float impulse = row[Row::OfPoint(n, Row::kImpulse)];
    return Min(bounce_speed, row[Row::OfPoint(n, Row::kMaxImpulse)]) > 0.0F
               ? impulse - row[Row::OfPoint(n, Row::kMass)] * (speed - bounce_speed)
               : impulse;
  }

  // Solves Coulomb friction at the manifold's centre: along the two tangents in x and y, and as
  // twist about the normal in z.
  template <int W, class Float>
  SD_INLINE void SolveFriction(const ContactRow<W>& row, const Vec3<Float>& normal,
                               Float max_impulse, Float max_twist, Side<W>& a, Side<W>& b) const {
    using Row = ContactRow<W>;
    using Vector = Vec3<Float>;
    const Vector u = row.Vector(Row::kTangent);
    const Vector v = Cross(normal, u);
    const Vector arm_a = row.Vector(Row::kFrictionCentre);
    const Vector arm_b = arm_a + row.Vector(Row::kArmOffset);
    const Vector before = row.Vector(Row::kFrictionImpulse);
    const Vector target = row.Vector(Row::kFrictionTarget);
    const bool is_warm_start = pass.kind == SolverPass::Kind::kWarmStart;
    Vector friction = before;
    if (!is_warm_start) {
      const Vector sliding =
          a.linear + Cross(a.angular, arm_a) - b.linear - Cross(b.angular, arm_b);
      const Float slip_u = Dot(sliding, u) - target.x;
      const Float slip_v = Dot(sliding, v) - target.y;
      const Vector mass = row.Vector(Row::kFrictionMass);
      friction.x -= mass.x * slip_u + mass.y * slip_v;
      friction.y -= mass.y * slip_u + mass.z * slip_v;
      // A sliding contact uses one mass for both tangents, so that the force opposes the sliding
      // exactly.
      const auto slides =
          friction.x * friction.x + friction.y * friction.y > max_impulse * max_impulse;
      const Float isotropic_mass = Min(mass.x, mass.z);
      friction.x = slides ? before.x - isotropic_mass * slip_u : friction.x;
      friction.y = slides ? before.y - isotropic_mass * slip_v : friction.y;
      const Float scale =
          Min(max_impulse /
                  SqrtF(Max(friction.x * friction.x + friction.y * friction.y, Splat<W>(1e-36F))),
              Splat<W>(1));
      friction = {friction.x * scale, friction.y * scale, friction.z};
    }
    const Vector change = is_warm_start ? before : friction - before;
    const Vector impulse = Fma(u, change.x, v * change.y);
    a.ApplyImpulse(impulse, Cross(arm_a, impulse));
    b.ApplyImpulse(-impulse, -Cross(arm_b, impulse));
    if (!is_warm_start) {
      const Float slip = Dot(a.angular - b.angular, normal) - target.z;
      friction.z = Clamp(before.z - row[Row::kFrictionMass + 3] * slip, -max_twist, max_twist);
      row.Set(Row::kFrictionImpulse, friction);
    }
    const Vector torque = normal * (is_warm_start ? friction.z : friction.z - before.z);
    a.angular += a.inverse_inertia * torque;
    b.angular += b.inverse_inertia * -torque;
  }
};

}  // namespace spindrift
