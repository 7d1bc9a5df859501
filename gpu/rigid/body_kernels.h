// The kernels that run once for each body: loading, body rules, kinematic drives, sleep,
// integration and the final write to the particles.
#pragma once

#include "gpu/collider/sweep.h"
#include "gpu/expression/machine.h"
#include "gpu/model/rigid/rules.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/particles/dead_marker.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// The columns of the particles that stand for the bodies.
struct BodyColumns {
  LengthScale scale;
  PositionView position;
  VectorOut velocity;
  Out<float> orientation[4];
  // In degrees a second.
  VectorOut spin;
  Out<int32_t> object;
};

// The bodies that can reach the box `near` within `seconds`.
struct BodiesInReach {
  BodyColumns columns;
  In<int32_t> shape_numbers;
  In<BodyShape> shapes;
  Bounds near;
  double seconds;

  SD_INLINE const BodyShape& ShapeOf(int32_t i) const { return shapes[shape_numbers[i]]; }
  SD_INLINE bool Contains(int32_t i) const {
    const double reach =
        ShapeOf(i).outer_radius + Length(Cast<double>(columns.velocity[i])) * seconds;
    return !(near.DistanceSquared(columns.scale.ToMetres(columns.position[i])) > reach * reach);
  }
};

// Counts the bodies in the tally's sum. Its peak is a packed Peak of the square of the fastest
// one's top speed, and its object.
struct TallyBodySpeed {
  BodiesInReach bodies;

  SD_INLINE Tally operator()(int32_t i) const {
    if (!bodies.Contains(i)) return {};
    const BodyColumns& columns = bodies.columns;
    const Twist velocity = {columns.velocity[i], columns.spin[i] * kDegree};
    return {
        1, Peak{velocity.SpeedSquared(bodies.ShapeOf(i).outer_radius), columns.object[i]}.Packed()};
  }
};

// A contact is a fixed plane for the whole step, so a constrained body must not travel or rotate
// far in one. The tally's peak is the bit pattern of the most steps per second that any body needs.
struct TallyBodyStepRate {
  BodiesInReach bodies;
  In<BodyState> states;

  SD_INLINE Tally operator()(int32_t i) const {
    if (states[i].is_constrained == 0 || !bodies.Contains(i)) return {};
    const BodyColumns& columns = bodies.columns;
    const Twist rates = {columns.velocity[i] / (kMaxBodyTravel * bodies.ShapeOf(i).inner_radius),
                         columns.spin[i] * (kDegree / kMaxBodyRotation)};
    return {0, BitsOf(SqrtF(rates.SpeedSquared(1))) & INT32_MAX};
  }
};

// Fills `bodies` and the solver's state from the particles. Launch it over count + 1 items, of
// which the last is the world.
struct LoadBodies {
  BodyColumns columns;
  // The velocity before the force fields. What they added is spread over the substeps as an
  // acceleration.
  VectorIn start_velocity;
  In<int32_t> shape_numbers;
  In<BodyShape> shapes;
  In<BodyState> states;
  int32_t count;
  Vec3f gravity;
  float seconds;
  // Whether this is a later part of a step. Each body then keeps what acts on it.
  bool goes_on;
  Out<Body> bodies;
  SolverState solver_state;

  SD_INLINE void operator()(int32_t i) const {
    Body body = i < count ? Read(i) : Body{};
    if (goes_on) CarryOver(bodies[i], body);
    bodies.Set(i, body);
    solver_state.velocities.Set(i, body.velocity);
    solver_state.displacements.Set(i, {});
    solver_state.rotations.Set(i, body.rotation);
  }

 private:
  // A body that has died keeps its object until the whole step ends.
  static SD_INLINE void CarryOver(const Body& before, Body& body) {
    body.object = before.object;
    body.acceleration = before.acceleration;
    body.inverse_mass = before.inverse_mass;
    if (before.inverse_mass > 0) return;
    body.inverse_inertia = {};
    body.long_axis = {};
  }

  SD_INLINE Body Read(int32_t i) const {
    const BodyShape& shape = shapes[shape_numbers[i]];
    Body body{.position = columns.scale.ToMetres(columns.position[i]),
              .id = states[i].id,
              .rotation = {columns.orientation[0][i], columns.orientation[1][i],
                           columns.orientation[2][i], columns.orientation[3][i]},
              .velocity = {start_velocity[i], columns.spin[i] * kDegree},
              .acceleration = {gravity + (columns.velocity[i] - start_velocity[i]) / seconds},
              .inverse_inertia = shape.inverse_inertia,
              .inverse_mass = static_cast<float>(1 / shape.mass),
              .shape = shape_numbers[i],
              .object = columns.object[i]};
    body.is_still = body.velocity.SpeedSquared(1) == 0 ? states[i].is_asleep : 0;
    if (shape.is_isotropic != 0) return body;
    body.long_axis = shape.long_axis;
    const Affine axes = AxesOf(body.rotation);
    body.inverse_inertia = shape.inverse_inertia.Transformed(
        Cast<float>(axes.x), Cast<float>(axes.y), Cast<float>(axes.z));
    return body;
  }
};

// Runs the scene's body rules. If one gives a value that is not finite, the tally's peak is its
// index + 1.
struct ApplyBodyRules {
  In<BodyRule> rules;
  int32_t rule_count;
  In<int32_t> rule_targets;
  Machine machine;
  In<float> age;
  // A rule's spin is also written to this column, so that later rules can read it.
  VectorOut spin;
  Out<Body> bodies;
  SolverState solver_state;

  SD_INLINE Tally operator()(int32_t i) const {
    Body body = bodies[i];
    for (int32_t number = 0; number < rule_count; ++number) {
      const BodyRule& rule = rules[number];
      if (RuleApplies(rule_targets, rule.first, rule.end, body.object) && !Run(rule, i, body))
        return {0, number + 1};
    }
    if (body.velocity.SpeedSquared(1) > 0) body.is_still = 0;
    bodies.Set(i, body);
    solver_state.velocities.Set(i, body.velocity);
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

// The pose that a body's keyframes or animation give it at the end of the step.
struct KinematicDrive {
  Vec3d position;
  Quaternion<float> rotation;
  int32_t body;
  // The weight with which the body takes on the velocity that leads to the pose. At 1 the body is
  // kinematic, and nothing else can move it.
  float weight;
  // The animation's own velocity, which a blending body follows.
  Twist velocity;
};

struct ApplyKinematicDrives {
  In<KinematicDrive> drives;
  In<BodyState> states;
  float seconds;
  Out<Body> bodies;
  SolverState solver_state;

  SD_INLINE void operator()(int32_t i) const {
    const KinematicDrive& drive = drives[i];
    Body body = bodies[drive.body];
    const Twist gap = {Cast<float>(drive.position - body.position),
                       RadiansOf(drive.rotation.After(body.rotation.Inverse()))};
    if (drive.weight < 1) {
      const Twist target =
          drive.velocity + (gap - drive.velocity * seconds) * Min(kBlendPositionRate, 1 / seconds);
      body.velocity = body.velocity + (target - body.velocity) * drive.weight;
      body.is_still = 0;
    } else {
      const bool is_stationary = drive.velocity.SpeedSquared(1) == 0;
      body.velocity = is_stationary ? Twist{} : gap * (1 / seconds);
      body.acceleration = {};
      body.inverse_mass = 0;
      body.inverse_inertia = {};
      body.long_axis = {};
      body.is_still = is_stationary ? states[drive.body].is_asleep : 0;
    }
    bodies.Set(drive.body, body);
    solver_state.velocities.Set(drive.body, body.velocity);
  }
};

struct SleepSettings {
  static constexpr float kNever = 1e30F;

  // How long a body must be slow before it may sleep, or kNever if sleep is off.
  float seconds;
  float gravity;

  SD_INLINE bool IsSlow(const Twist& velocity, const BodyShape& shape) const {
    return velocity.SpeedSquared(shape.outer_radius) <
           kSleepSpeedSquared * gravity * shape.outer_radius;
  }
};

// Gives each body its SleepState. The tally's sum counts the bodies whose state has changed.
struct UpdateSleepStates {
  BodyView view;
  // How many particles touch each body, or null. A body that touches any never sleeps.
  In<int64_t> particle_contacts;
  SleepSettings sleep;
  Out<BodyState> states;
  Out<int32_t> sleep_states;

  SD_INLINE Tally operator()(int32_t i) const {
    const Body& body = view.bodies[i];
    const BodyShape& shape = view.ShapeOf(body);
    if (particle_contacts.data != nullptr && particle_contacts[i] > 0) {
      BodyState state = states[i];
      state.rest_seconds = 0;
      states.Set(i, state);
    }
    const bool can_sleep =
        states[i].rest_seconds >= sleep.seconds && sleep.IsSlow(body.velocity, shape) &&
        (body.acceleration - states[i].external_acceleration).SpeedSquared(shape.outer_radius) <=
            kWakeAccelerationSquared * sleep.gravity * sleep.gravity;
    const int32_t sleep_state = body.inverse_mass == 0 ? kKinematic
                                : can_sleep            ? kCanSleep
                                                       : kCannotSleep;
    if (sleep_states[i] == sleep_state) return {};
    sleep_states.Set(i, sleep_state);
    return {1};
  }
};

struct IntegrateVelocities {
  In<Body> bodies;
  In<int32_t> activity;
  float substep;
  Out<Twist> velocities;

  SD_INLINE void operator()(int32_t i) const {
    if ((activity[i] & kAwake) != 0)
      velocities.Set(i, velocities[i] + bodies[i].acceleration * substep);
  }
};

struct IntegratePositions {
  BodyView view;
  In<int32_t> activity;
  float substep;
  SolverState solver_state;

  SD_INLINE void operator()(int32_t i) const {
    if ((activity[i] & kAwake) == 0) return;
    const Body& body = view.bodies[i];
    Twist velocity = solver_state.velocities[i];
    const bool tilts = body.is_slender() && (activity[i] & kUnconstrained) == 0;
    Twist displacement = solver_state.displacements[i] + velocity * substep;
    // This makes a body in free flight follow its parabola exactly.
    if ((activity[i] & kUnconstrained) != 0)
      displacement.linear += body.acceleration.linear * (-substep * substep / 2);
    solver_state.displacements.Set(i, displacement);
    const Quaternion<float> rotation = solver_state.rotations[i];
    const BodyShape& shape = view.ShapeOf(body);
    if (shape.is_isotropic != 0 || body.inverse_mass == 0)
      return solver_state.rotations.Set(
          i, Normalised(RotationBy(velocity.angular * substep).After(rotation)));

    // Integrates the gyroscopic torque by the implicit midpoint rule, so that the body keeps its
    // angular momentum as it rotates.
    const Vec3f spin =
        rotation.Inverse()(tilts ? body.TiltAt(rotation)(velocity.angular) : velocity.angular);
    const Vec3f momentum = shape.inertia * spin;
    Vec3f midpoint_spin = spin;
    for (int iteration = 0; iteration < kGyroscopicIterations; ++iteration)
      midpoint_spin = shape.inverse_inertia * RotationBy(midpoint_spin * (-substep / 2))(momentum);
    const Quaternion<float> step = RotationBy(midpoint_spin * substep);
    const Vec3f next_momentum = step.Inverse()(momentum);
    const Vec3f next = shape.inverse_inertia * next_momentum;
    // A thin body can rotate too far in a substep for the midpoint rule, and must not gain energy
    // from the error.
    const float energy_gain = Dot(next, next_momentum) / Dot(spin, momentum);
    const Quaternion<float> next_rotation = Normalised(rotation.After(step));
    velocity.angular =
        next_rotation(energy_gain > kMaxGyroscopicEnergyGain ? next / SqrtF(energy_gain) : next);
    if (tilts) velocity.angular = body.TiltAt(next_rotation).Inverse()(velocity.angular);
    solver_state.velocities.Set(i, velocity);
    solver_state.rotations.Set(i, next_rotation);
  }
};

// Writes the step's result to the particles, and updates the sleep timers. The tally's sum counts
// the bodies that are not still, and its second sum those that die. If a body would leave the
// world, the peak is its object + 1.
struct FinalizeBodies {
  BodyView view;
  In<int32_t> activity;
  SolverState solver_state;
  ColliderView colliders;
  // For each collider, nonzero if a contact rule may let bodies through it.
  In<int32_t> is_passable;
  SleepSettings sleep;
  float seconds;
  BodyColumns columns;
  Out<BodyState> states;

  SD_INLINE Tally operator()(int32_t i) const {
    const Body& body = view.bodies[i];
    const bool dies = (activity[i] & kDies) != 0;
    if (dies) columns.object.Set(i, kDead);
    BodyState state = states[i];
    const bool is_awake = (activity[i] & kAwake) != 0;
    Twist velocity = is_awake ? solver_state.velocities[i] : Twist{};
    if (is_awake && body.is_slender() && (activity[i] & kUnconstrained) == 0)
      velocity.angular = body.TiltAt(solver_state.rotations[i])(velocity.angular);
    columns.velocity.Set(i, velocity.linear);
    columns.spin.Set(i, velocity.angular / kDegree);
    const bool is_stationary =
        !is_awake || (body.inverse_mass == 0 && velocity.SpeedSquared(1) == 0);
    if (!is_stationary) {
      const bool is_resting = state.is_asleep == 0 && (activity[i] & kDisturbed) == 0 &&
                              body.inverse_mass > 0 && sleep.IsSlow(velocity, view.ShapeOf(body));
      state.rest_seconds = is_resting ? state.rest_seconds + seconds : 0;
      state.external_acceleration = body.acceleration;
      state.is_constrained = (activity[i] & kUnconstrained) == 0 ? 1 : 0;
      const Position end = columns.position[i] + columns.scale.ToUnits(SweptDisplacement(body, i));
      if (!InsideWorld(end) || !(velocity.SpeedSquared(1) < 1e30F)) return {0, body.object + 1};
      columns.position.Set(i, end);
      for (int n = 0; n < 4; ++n) columns.orientation[n].Set(i, solver_state.rotations[i][n]);
    }
    state.is_asleep = is_stationary ? 1 : 0;
    states.Set(i, state);
    return {is_stationary && body.is_still != 0 ? 0 : 1, 0, dies ? 1 : 0};
  }

 private:
  // Returns the body's displacement after continuous collision detection (CCD). The speculative
  // contacts cover only the motion that the body had at the start of the step. If it has been
  // struck or deflected since, this sweep still keeps each piece's centre on its side of every
  // collider.
  SD_INLINE Vec3d SweptDisplacement(const Body& body, int32_t i) const {
    const BodyShape& shape = view.ShapeOf(body);
    Affine end = AxesOf(solver_state.rotations[i]);
    Vec3d displacement = Cast<double>(solver_state.displacements[i].linear);
    // No sweep is needed if the body and the colliders each move by less than half its inner
    // radius.
    if (body.inverse_mass == 0 ||
        (4 * solver_state.displacements[i].SpeedSquared(shape.outer_radius) <
             shape.inner_radius * shape.inner_radius &&
         2 * colliders.travel < shape.inner_radius))
      return displacement;
    for (int32_t n = shape.first_piece; n < shape.end_piece; ++n) {
      const ConvexPiece& piece = view.pieces[n];
      end.offset = body.position + displacement;
      const Vec3d to = end(piece.convex.centre());
      Sweep sweep(body.axes()(piece.convex.centre()), to, {},
                  Min(piece.inner_radius, columns.scale.spacing) / 2, {});
      sweep.Resolve(colliders, [&](const PlacedCollider& collider)
                                   SD_LAMBDA { return is_passable[collider.model_index] == 0; });
      displacement += sweep.end() - to;
    }
    return displacement;
  }
};

}  // namespace spindrift
