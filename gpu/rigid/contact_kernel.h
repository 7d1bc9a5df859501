// Sequential impulses on the contacts of one colour, W at a time. No two of a colour move the same
// body. A point that has a gap may close it within the substep, and no more.
#pragma once

#include "gpu/device/transpose.h"
#include "gpu/rigid/contact_rows.h"

namespace spindrift {

struct SolveContacts {
  Out<float> rows;
  Progress progress;
  Pass pass;

  // Every tile is full.
  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    Solve(ContactRow<W>(rows, at.first));
  }
  SD_INLINE void One(int32_t i) const { Solve(ContactRow<1>(rows, i)); }

 private:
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

    SD_INLINE void Push(const Vector& impulse, const Vector& moment) {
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
    Side<W> a(row, 0, progress.velocities), b(row, 1, progress.velocities);
    const Vector normal = row.Vector(Row::kNormal);
    const Vector more = Cross(row.Vector(Row::kBetween), normal);
    const bool looks = pass.kind == Pass::Kind::kSolve || pass.kind == Pass::Kind::kRelax;
    // A point's gap has grown by parted + its lever · tilt.
    Float parted = {};
    Vector tilt = {};
    if (looks) {
      const Side<W> shift_a(row, 0, progress.shifts), shift_b(row, 1, progress.shifts);
      parted = Dot(shift_a.linear - shift_b.linear, normal) - Dot(shift_b.angular, more);
      tilt = shift_a.angular - shift_b.angular;
    }
    Float load = {}, twist_load = {}, holds = {};
    for (int rotation = 0; rotation < 4; ++rotation) {
      const int n = pass.is_backwards ? 3 - rotation : rotation;
      const auto field = [n](int which) SD_LAMBDA { return Row::OfPoint(n, which); };
      const Vector lever = row.Vector(field(Row::kLever));
      Float impulse = row[field(Row::kImpulse)];
      Float change = impulse;
      if (pass.kind != Pass::Kind::kWarm) {
        const Float speed = Dot(a.linear - b.linear, normal) + Dot(a.angular - b.angular, lever) -
                            Dot(b.angular, more) - row[field(Row::kSpeed)];
        const Float gap = row[field(Row::kGap)] + parted + Dot(lever, tilt) -
                          row[field(Row::kSpeed)] * pass.elapsed;
        // A point that is pulling stays stuck, however far a blow has drawn it off.
        const auto is_stuck = Min(gap - row[Row::kSticky], impulse) < 0.0F;
        const Float wanted =
            looks ? Pressed(row, n, speed, gap, is_stuck) : Rebounded(row, n, speed);
        const Float next = is_stuck ? wanted : Max(wanted, Float{});
        holds = is_stuck ? Splat<W>(1e18F) : holds;
        change = next - impulse;
        impulse = next;
        // A blow passes through a pile over several substeps. If each started from all of the last
        // one's impulse, the pile would spring back. So a point that is parting keeps less of it.
        const Float parting = pass.kind == Pass::Kind::kRelax ? Max(speed, Float{}) : Float{};
        row.Set(field(Row::kImpulse),
                is_stuck ? next : next / Fma(parting, row[Row::kFading], Splat<W>(1)));
        row.Set(field(Row::kPeak), Max(row[field(Row::kPeak)], next));
      }
      a.Push(normal * change, lever * change);
      b.Push(normal * -change, (lever + more) * -change);
      load += impulse;
      twist_load = Fma(impulse, row[field(Row::kRadius)], twist_load);
    }
    if (pass.kind != Pass::Kind::kBounce)
      Grip(row, normal, Fma(load, row[Row::kFriction], holds),
           Fma(twist_load, row[Row::kFriction], holds), a, b);
    a.Store(progress.velocities);
    b.Store(progress.velocities);
  }

  // The impulse that a point should have, before its limits.
  template <int W, class Float, class Mask>
  SD_INLINE Float Pressed(const ContactRow<W>& row, int n, Float speed, Float gap,
                          Mask is_stuck) const {
    using Row = ContactRow<W>;
    const Float mass = row[Row::OfPoint(n, Row::kMass)];
    const Float impulse = row[Row::OfPoint(n, Row::kImpulse)];
    const Softness& soft = pass.softness;
    const Float pressed =
        (impulse - mass * (speed + Max(gap * soft.rate, -row[Row::kRecovery]))) * soft.kept;
    const Float closing = impulse - mass * (speed + gap * (1 / pass.substep));
    return is_stuck ? pressed : gap > 0.0F ? closing : pressed;
  }

  template <int W, class Float>
  static SD_INLINE Float Rebounded(const ContactRow<W>& row, int n, Float speed) {
    using Row = ContactRow<W>;
    const Float rebound = row[Row::OfPoint(n, Row::kRebound)];
    const Float impulse = row[Row::OfPoint(n, Row::kImpulse)];
    return Min(rebound, row[Row::OfPoint(n, Row::kPeak)]) > 0.0F
               ? impulse - row[Row::OfPoint(n, Row::kMass)] * (speed - rebound)
               : impulse;
  }

  template <int W, class Float>
  SD_INLINE void Grip(const ContactRow<W>& row, const Vec3<Float>& normal, Float most,
                      Float max_twist, Side<W>& a, Side<W>& b) const {
    using Row = ContactRow<W>;
    using Vector = Vec3<Float>;
    const Vector u = row.Vector(Row::kTangent);
    const Vector v = Cross(normal, u);
    const Vector arm_a = row.Vector(Row::kCentre);
    const Vector arm_b = arm_a + row.Vector(Row::kBetween);
    const Vector before = row.Vector(Row::kGrip);
    const Vector target = row.Vector(Row::kGripTarget);
    const bool is_warming = pass.kind == Pass::Kind::kWarm;
    Vector grip = before;
    if (!is_warming) {
      const Vector sliding =
          a.linear + Cross(a.angular, arm_a) - b.linear - Cross(b.angular, arm_b);
      const Float slip_u = Dot(sliding, u) - target.x;
      const Float slip_v = Dot(sliding, v) - target.y;
      const Vector mass = row.Vector(Row::kGripMass);
      grip.x -= mass.x * slip_u + mass.y * slip_v;
      grip.y -= mass.y * slip_u + mass.z * slip_v;
      // Where it slides, one mass for both tangents keeps the force against the sliding.
      const auto slides = grip.x * grip.x + grip.y * grip.y > most * most;
      const Float even = Min(mass.x, mass.z);
      grip.x = slides ? before.x - even * slip_u : grip.x;
      grip.y = slides ? before.y - even * slip_v : grip.y;
      const Float kept =
          Min(most / Root(Max(grip.x * grip.x + grip.y * grip.y, Splat<W>(1e-36F))), Splat<W>(1));
      grip = {grip.x * kept, grip.y * kept, grip.z};
    }
    const Vector change = is_warming ? before : grip - before;
    const Vector impulse = Fma(u, change.x, v * change.y);
    a.Push(impulse, Cross(arm_a, impulse));
    b.Push(-impulse, -Cross(arm_b, impulse));
    if (!is_warming) {
      const Float slip = Dot(a.angular - b.angular, normal) - target.z;
      grip.z = Clamp(before.z - row[Row::kGripMass + 3] * slip, -max_twist, max_twist);
      row.Set(Row::kGrip, grip);
    }
    const Vector torque = normal * (is_warming ? grip.z : grip.z - before.z);
    a.angular += a.inverse_inertia * torque;
    b.angular += b.inverse_inertia * -torque;
  }
};

}  // namespace spindrift
