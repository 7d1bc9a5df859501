// What is done to each body in a step.
#pragma once

#include "gpu/collider/sweep.h"
#include "gpu/expression/machine.h"
#include "gpu/model/rigid/rules.h"
#include "gpu/particles/dead_marker.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// The bodies' particles.
struct BodyColumns {
  LengthScale scale;
  PositionView position;
  VectorOut velocity;
  Out<float> orientation[4];
  // In degrees a second.
  VectorOut spin;
  Out<int32_t> object;
};

// The tally's peak is as TallyPace's.
struct TallyBodyPace {
  BodyColumns columns;
  In<int32_t> form_numbers;
  In<BodyShape> forms;

  SD_INLINE Tally operator()(int32_t i) const {
    const Twist velocity = {columns.velocity[i], columns.spin[i] * kDegree};
    return {0, Peak{velocity.Square(forms[form_numbers[i]].reach), columns.object[i]}.Packed()};
  }
};

// Contacts are planes for the length of a step, so one that has any must not go or turn far in it.
// The tally's peak is the bits of the most steps a second that a body wants.
struct TallyBodyHaste {
  BodyColumns columns;
  In<int32_t> form_numbers;
  In<BodyShape> forms;
  In<BodyState> memory;

  SD_INLINE Tally operator()(int32_t i) const {
    constexpr float kMaxTravel = 0.3F;
    constexpr float kMaxRadians = 0.12F;
    if (memory[i].is_held == 0) return {};
    const float inner = forms[form_numbers[i]].inner;
    const Twist rates = {columns.velocity[i] / (kMaxTravel * inner),
                         columns.spin[i] * (kDegree / kMaxRadians)};
    return {0, BitsOf(Root(rates.Square(1))) & INT32_MAX};
  }
};

struct OpenBodies {
  BodyColumns columns;
  // From before the fields.
  VectorIn start_velocity;
  In<int32_t> form_numbers;
  In<BodyShape> forms;
  In<BodyState> memory;
  int32_t count;
  Vec3f gravity;
  float seconds;
  Out<Body> bodies;
  Progress progress;

  SD_INLINE void operator()(int32_t i) const {
    const Body body = i < count ? Read(i) : Body{};
    bodies.Set(i, body);
    progress.velocities.Set(i, body.velocity);
    progress.shifts.Set(i, {});
    progress.turns.Set(i, body.rotation);
  }

 private:
  SD_INLINE Body Read(int32_t i) const {
    const BodyShape& form = forms[form_numbers[i]];
    Body body{.position = columns.scale.ToMetres(columns.position[i]),
              .id = memory[i].id,
              .rotation = {columns.orientation[0][i], columns.orientation[1][i],
                           columns.orientation[2][i], columns.orientation[3][i]},
              .velocity = {start_velocity[i], columns.spin[i] * kDegree},
              .acceleration = {gravity + (columns.velocity[i] - start_velocity[i]) / seconds},
              .inverse_inertia = form.inverse_inertia,
              .inverse_mass = static_cast<float>(1 / form.mass),
              .form = form_numbers[i],
              .object = columns.object[i]};
    body.is_still = body.velocity.Square(1) == 0 ? memory[i].is_asleep : 0;
    if (form.is_even != 0) return body;
    body.length_axis = form.length_axis;
    const Affine axes = AxesOf(body.rotation);
    body.inverse_inertia =
        form.inverse_inertia.Turned(Cast<float>(axes.x), Cast<float>(axes.y), Cast<float>(axes.z));
    return body;
  }
};

// The tally's peak is a rule + 1 that gave a value that is not finite.
struct RuleBodies {
  In<BodyRule> rules;
  int32_t rule_count;
  In<int32_t> listed;
  Machine machine;
  In<float> age;
  // Later rules read it.
  VectorOut spin;
  Out<Body> bodies;
  Progress progress;

  SD_INLINE Tally operator()(int32_t i) const {
    Body body = bodies[i];
    for (int32_t number = 0; number < rule_count; ++number) {
      const BodyRule& rule = rules[number];
      if (Lists(listed, rule.first, rule.end, body.object) && !Run(rule, i, body))
        return {0, number + 1};
    }
    if (body.velocity.Square(1) > 0) body.is_still = 0;
    bodies.Set(i, body);
    progress.velocities.Set(i, body.velocity);
    return {};
  }

 private:
  SD_INLINE bool Run(const BodyRule& rule, int32_t i, Body& body) const {
    const float extras[BodyRule::kExtras] = {1 / body.inverse_mass};
    const Program* programs[] = {&rule.velocity, &rule.spin, &rule.force, &rule.torque};
    for (int n = 0; n < 4; ++n) {
      if (programs[n]->components == 0) continue;
      const Vec3f value =
          machine.Run(*programs[n], Lanes<1>{i, i, 1},
                      {Cast<float>(body.position), body.velocity.linear, age[i]}, extras);
      if (!(Dot(value, value) < 1e36F)) return false;
      if (n == 0) body.velocity.linear = value;
      if (n == 1) spin.Set(i, value);
      if (n == 1) body.velocity.angular = value * kDegree;
      if (n == 2) body.acceleration.linear += value * body.inverse_mass;
      if (n == 3) body.acceleration.angular += body.inverse_inertia * value;
    }
    return true;
  }
};

// Where a body's keys or its animation put it at the step's end.
struct Drive {
  Vec3d position;
  Quaternion<float> rotation;
  int32_t body;
  // How far it takes the velocity that would get it there. At 1 nothing else can move it.
  float share;
  // Of a body that is blending: the animation's own velocity.
  Twist velocity;
};

struct DriveBodies {
  In<Drive> drives;
  In<BodyState> memory;
  float seconds;
  Out<Body> bodies;
  Progress progress;

  SD_INLINE void operator()(int32_t i) const {
    // A blend closes a gap at this rate, in 1/s.
    constexpr float kCatchingUp = 10;
    const Drive& drive = drives[i];
    Body body = bodies[drive.body];
    const Twist gap = {Cast<float>(drive.position - body.position),
                       RadiansOf(drive.rotation.After(body.rotation.Inverse()))};
    if (drive.share < 1) {
      const Twist wanted =
          drive.velocity + (gap - drive.velocity * seconds) * Min(kCatchingUp, 1 / seconds);
      body.velocity = body.velocity + (wanted - body.velocity) * drive.share;
      body.is_still = 0;
    } else {
      const bool stays = drive.velocity.Square(1) == 0;
      body.velocity = stays ? Twist{} : gap * (1 / seconds);
      body.acceleration = {};
      body.inverse_mass = 0;
      body.inverse_inertia = {};
      body.length_axis = {};
      body.is_still = stays ? memory[drive.body].is_asleep : 0;
    }
    bodies.Set(drive.body, body);
    progress.velocities.Set(drive.body, body.velocity);
  }
};

struct SleepRule {
  // For ever, where there is no sleep.
  float seconds;
  float gravity;

  // A two-hundredth of the speed of a fall through the body's size.
  SD_INLINE bool IsSlow(const Twist& velocity, const BodyShape& form) const {
    return velocity.Square(form.reach) < 2.5e-5F * gravity * form.reach;
  }
};

// Tallies those whose temper has changed.
struct JudgeBodies {
  BodyView view;
  // How many particles are at each. It may be null.
  In<int64_t> body_contacts;
  SleepRule rule;
  Out<BodyState> memory;
  Out<int32_t> sleep_states;

  SD_INLINE Tally operator()(int32_t i) const {
    const Body& body = view.bodies[i];
    const BodyShape& form = view.ShapeOf(body);
    if (body_contacts.data != nullptr && body_contacts[i] > 0) {
      BodyState own = memory[i];
      own.rest_seconds = 0;
      memory.Set(i, own);
    }
    const bool is_restful = memory[i].rest_seconds >= rule.seconds &&
                            rule.IsSlow(body.velocity, form) &&
                            (body.acceleration - memory[i].load).Square(form.reach) <=
                                1e-3F * rule.gravity * rule.gravity;
    const int32_t temper = body.inverse_mass == 0 ? kKeyed : is_restful ? kRestful : kRestless;
    if (sleep_states[i] == temper) return {};
    sleep_states.Set(i, temper);
    return {1};
  }
};

struct AccelerateBodies {
  In<Body> bodies;
  In<int32_t> activity;
  float substep;
  Out<Twist> velocities;

  SD_INLINE void operator()(int32_t i) const {
    if ((activity[i] & kAwake) != 0)
      velocities.Set(i, velocities[i] + bodies[i].acceleration * substep);
  }
};

struct DriftBodies {
  BodyView view;
  In<int32_t> activity;
  float substep;
  Progress progress;

  SD_INLINE void operator()(int32_t i) const {
    if ((activity[i] & kAwake) == 0) return;
    const Body& body = view.bodies[i];
    Twist velocity = progress.velocities[i];
    const bool tilts = body.is_slender() && (activity[i] & kAlone) == 0;
    Twist shift = progress.shifts[i] + velocity * substep;
    // In free flight it follows its parabola exactly.
    if ((activity[i] & kAlone) != 0)
      shift.linear += body.acceleration.linear * (-substep * substep / 2);
    progress.shifts.Set(i, shift);
    const Quaternion<float> rotation = progress.turns[i];
    const BodyShape& form = view.ShapeOf(body);
    if (form.is_even != 0 || body.inverse_mass == 0)
      return progress.turns.Set(i,
                                Normalised(RotationBy(velocity.angular * substep).After(rotation)));

    // The gyroscopic torque: it keeps its angular momentum as it turns, by the midpoint rule.
    const Vec3f spin =
        rotation.Inverse()(tilts ? body.TiltAt(rotation)(velocity.angular) : velocity.angular);
    const Vec3f momentum = form.inertia * spin;
    Vec3f middle = spin;
    for (int round = 0; round < 2; ++round)
      middle = form.inverse_inertia * RotationBy(middle * (-substep / 2))(momentum);
    const Quaternion<float> step = RotationBy(middle * substep);
    const Vec3f kept = step.Inverse()(momentum);
    const Vec3f next = form.inverse_inertia * kept;
    // A thin body can turn too far in a substep for that rule, and must not gain by it.
    const float gain = Dot(next, kept) / Dot(spin, momentum);
    const Quaternion<float> turned = Normalised(rotation.After(step));
    velocity.angular = turned(gain > 1.001F ? next / Root(gain) : next);
    if (tilts) velocity.angular = body.TiltAt(turned).Inverse()(velocity.angular);
    progress.velocities.Set(i, velocity);
    progress.turns.Set(i, turned);
  }
};

// The tally's peak is the object + 1 of a body that would leave the world. Its sum counts the
// bodies that are not still, and its second sum those that die.
struct CloseBodies {
  BodyView view;
  In<int32_t> activity;
  Progress progress;
  ColliderView colliders;
  // By collider number: not zero where a rule may let bodies through.
  In<int32_t> is_gate;
  SleepRule rule;
  float seconds;
  BodyColumns columns;
  Out<BodyState> memory;

  SD_INLINE Tally operator()(int32_t i) const {
    const Body& body = view.bodies[i];
    const bool dies = (activity[i] & kDies) != 0;
    if (dies) columns.object.Set(i, kDead);
    BodyState own = memory[i];
    const bool is_awake = (activity[i] & kAwake) != 0;
    Twist velocity = is_awake ? progress.velocities[i] : Twist{};
    if (is_awake && body.is_slender() && (activity[i] & kAlone) == 0)
      velocity.angular = body.TiltAt(progress.turns[i])(velocity.angular);
    columns.velocity.Set(i, velocity.linear);
    columns.spin.Set(i, velocity.angular / kDegree);
    const bool stays = !is_awake || (body.inverse_mass == 0 && velocity.Square(1) == 0);
    if (!stays) {
      const bool rests = own.is_asleep == 0 && (activity[i] & kNudged) == 0 &&
                         body.inverse_mass > 0 && rule.IsSlow(velocity, view.ShapeOf(body));
      own.rest_seconds = rests ? own.rest_seconds + seconds : 0;
      own.load = body.acceleration;
      own.is_held = (activity[i] & kAlone) == 0 ? 1 : 0;
      const Position end = columns.position[i] + columns.scale.ToUnits(Stopped(body, i));
      if (!InsideWorld(end) || !(velocity.Square(1) < 1e30F)) return {0, body.object + 1};
      columns.position.Set(i, end);
      for (int n = 0; n < 4; ++n) columns.orientation[n].Set(i, progress.turns[i][n]);
    }
    own.is_asleep = stays ? 1 : 0;
    memory.Set(i, own);
    return {stays && body.is_still != 0 ? 0 : 1, 0, dies ? 1 : 0};
  }

 private:
  // The contacts foresaw only the way that it was going at the step's start. If it has been struck
  // or turned aside since, this still keeps each piece's centre on its side of every collider.
  SD_INLINE Vec3d Stopped(const Body& body, int32_t i) const {
    const BodyShape& form = view.ShapeOf(body);
    Affine end = AxesOf(progress.turns[i]);
    Vec3d shift = Cast<double>(progress.shifts[i].linear);
    if (body.inverse_mass == 0 ||
        (4 * progress.shifts[i].Square(form.reach) < form.inner * form.inner &&
         2 * colliders.travel < form.inner))
      return shift;
    for (int32_t n = form.first_piece; n < form.end_piece; ++n) {
      const ConvexPiece& piece = view.pieces[n];
      end.offset = body.position + shift;
      const Vec3d to = end(piece.convex.centre());
      Sweep sweep(body.axes()(piece.convex.centre()), to, {},
                  Min(piece.inner, columns.scale.spacing) / 2, {});
      sweep.Resolve(colliders, [&](const PlacedCollider& collider)
                                   SD_LAMBDA { return is_gate[collider.number] == 0; });
      shift += sweep.end() - to;
    }
    return shift;
  }
};

}  // namespace spindrift
