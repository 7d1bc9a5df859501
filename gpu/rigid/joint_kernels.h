// The joint solver. It takes one joint at a time, in double precision.
//
// A joint's locked axes are solved together as one block. Its limits, motors and springs are then
// solved within the degrees of freedom that the locks leave. So a light body on a long arm needs no
// more iterations than any other.
#pragma once

#include "gpu/device/append_view.h"
#include "gpu/expression/machine.h"
#include "gpu/model/contact_event.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/contact_rows.h"
#include "gpu/rigid/joint_pose.h"

namespace spindrift {

// A joint's data that lasts for one step.
struct JointStepData {
  // Each motor's target speed and maximum force.
  float speeds[2], forces[2];
  // The joint's total impulse so far in the step, and its angular impulse about the anchor.
  Vec3f impulse, moment;
};

// A working copy of a joint's two bodies, to which the joint applies its impulses.
class JointBodies {
 public:
  SD_INLINE JointBodies(const Constraint& at, In<Body> bodies, const SolverState& solver_state,
                        const JointPose& pose)
      : pose_(pose),
        a_(SideOf(bodies[at.a], solver_state.velocities[at.a], solver_state.rotations[at.a])),
        b_(SideOf(bodies[at.b], solver_state.velocities[at.b], solver_state.rotations[at.b])) {}

  SD_INLINE const Vec3d& AngularVelocityOf(int side) const { return (side == 0 ? a_ : b_).angular; }
  // Returns a body's velocity as SolverState stores it, which is without the tilt.
  SD_INLINE Twist VelocityOf(int side) const {
    const Side& own = side == 0 ? a_ : b_;
    return {Cast<float>(own.linear), own.tilt.Inverse()(Cast<float>(own.angular))};
  }
  // The rate of change of the row's value.
  SD_INLINE double Velocity(const JacobianRow& m) const {
    return Dot(m.linear, a_.linear - b_.linear) + Dot(m.angular_a, a_.angular) -
           Dot(m.angular_b, b_.angular);
  }
  SD_INLINE void ApplyImpulse(const JacobianRow& m, double impulse) {
    a_.linear += m.linear * (impulse * a_.inverse_mass);
    b_.linear += m.linear * (-impulse * b_.inverse_mass);
    a_.angular += a_.inverse_inertia * m.angular_a * impulse;
    b_.angular += b_.inverse_inertia * m.angular_b * -impulse;
  }

  // Factors the locks' inverse mass matrix, J · M⁻¹ · Jᵀ, as L · D · Lᵀ. Call it before SolveLocks
  // or DofInverseMass.
  SD_INLINE void Factor() {
    for (int i = 0; i < pose_.lock_count; ++i) {
      for (int j = 0; j <= i; ++j) {
        double sum = InverseMass(pose_.locks[i], pose_.locks[j]);
        for (int k = 0; k < j; ++k) sum -= lower_[i][k] * lower_[j][k] * lower_[k][k];
        lower_[i][j] = j < i ? sum / lower_[j][j] : sum > 0 ? sum : kFar;
      }
    }
  }
  // Replaces the change of velocity that each lock needs with the impulse that achieves it.
  SD_INLINE void SolveLocks(double* values) const {
    for (int i = 0; i < pose_.lock_count; ++i) {
      for (int k = 0; k < i; ++k) values[i] -= lower_[i][k] * values[k];
    }
    for (int i = pose_.lock_count - 1; i >= 0; --i) {
      values[i] /= lower_[i][i];
      for (int k = i + 1; k < pose_.lock_count; ++k) values[i] -= lower_[k][i] * values[k];
    }
  }
  // Returns the velocity that a unit impulse gives a degree of freedom while the locks hold.
  // `reactions` receives the impulses that the locks absorb.
  SD_INLINE double DofInverseMass(const JacobianRow& m, double* reactions) const {
    double velocities[6];
    for (int i = 0; i < pose_.lock_count; ++i)
      reactions[i] = velocities[i] = InverseMass(pose_.locks[i], m);
    SolveLocks(reactions);
    double inverse_mass = InverseMass(m, m);
    for (int i = 0; i < pose_.lock_count; ++i) inverse_mass -= reactions[i] * velocities[i];
    return Max(inverse_mass, 1e-12 * InverseMass(m, m) + 1 / kFar);
  }

 private:
  struct Side {
    double inverse_mass;
    Symmetric<double> inverse_inertia;
    Vec3d linear, angular;
    // See Body::TiltAt.
    Quaternion<float> tilt = {0, 0, 0, 1};
  };

  static SD_INLINE Side SideOf(const Body& body, const Twist& velocity,
                               const Quaternion<float>& rotation) {
    Side side{body.inverse_mass, Cast<double>(body.inverse_inertia), Cast<double>(velocity.linear),
              Cast<double>(velocity.angular)};
    if (!body.is_slender()) return side;
    side.tilt = body.TiltAt(rotation);
    const Affine axes = AxesOf(side.tilt);
    side.inverse_inertia = side.inverse_inertia.Transformed(axes.x, axes.y, axes.z);
    side.angular = axes.Linear(side.angular);
    return side;
  }

  // The velocity along one row that a unit impulse along the other causes.
  SD_INLINE double InverseMass(const JacobianRow& m, const JacobianRow& n) const {
    return (a_.inverse_mass + b_.inverse_mass) * Dot(m.linear, n.linear) +
           Dot(a_.inverse_inertia * m.angular_a, n.angular_a) +
           Dot(b_.inverse_inertia * m.angular_b, n.angular_b);
  }

  const JointPose& pose_;
  Side a_, b_;
  // The factor L, with D on its diagonal.
  double lower_[6][6];
};

struct JointView {
  In<Body> bodies;
  In<Joint> joints;
  Out<JointState> states;
  Out<JointStepData> step_data;
  SolverState solver_state;
};

// A joint's pose at the current substep. This and JointBodies are constructed in place, because
// nvcc gives a returned struct a second copy on the stack.
struct CurrentPose : JointPose {
  SD_INLINE CurrentPose(const JointView& view, const Constraint& at)
      : JointPose(view.joints[at.number], view.states[at.number],
                  view.bodies[at.a].position - view.bodies[at.b].position +
                      Cast<double>(view.solver_state.displacements[at.a].linear -
                                   view.solver_state.displacements[at.b].linear),
                  view.solver_state.rotations[at.a], view.solver_state.rotations[at.b]) {}
};

// Runs the motors' expressions. The tally's sum counts the island edges that have changed. If an
// expression gives a value that is not finite, the peak is the joint's number + 1.
struct PrepareJoints {
  JointView view;
  Machine machine;
  In<float> age;
  double seconds;
  Out<IslandEdge> edges;

  SD_INLINE Tally operator()(int32_t i) const {
    IslandEdge edge = edges[i];
    if (edge.flags == 0) return {};
    const Joint& joint = view.joints[i];
    const auto is_moving_kinematic = [&](int32_t body) SD_LAMBDA {
      return view.bodies[body].inverse_mass == 0 && view.bodies[body].is_still == 0;
    };
    bool disturbs = is_moving_kinematic(edge.a) || is_moving_kinematic(edge.b);
    JointStepData step_data = {};
    for (int n = 0; n < 2; ++n) {
      if (!joint.dofs[n].has_motor()) continue;
      disturbs = RunMotor(joint, {edge.a, edge.b, i}, n, step_data) || disturbs;
      if (!(Abs(step_data.speeds[n]) < 1e18F && step_data.forces[n] >= 0))
        return {0, joint.number + 1};
    }
    view.step_data.Set(i, step_data);
    if (disturbs == ((edge.flags & IslandEdge::kDisturbs) != 0)) return {};
    edge.flags ^= IslandEdge::kDisturbs;
    edges.Set(i, edge);
    return {1};
  }

 private:
  // Returns whether the motor is working, and so must keep its bodies awake.
  SD_INLINE bool RunMotor(const Joint& joint, const Constraint& at, int n,
                          JointStepData& step_data) const {
    const JointDof& dof = joint.dofs[n];
    const CurrentPose pose(view, at);
    JointBodies pair(at, view.bodies, view.solver_state, pose);
    const JacobianRow& row = pose.dofs[n];
    const double unit = joint.is_angular() ? kDegree : 1;
    const Body& body = view.bodies[at.a];
    const float extras[JointDof::kExtras] = {static_cast<float>(row.value / unit),
                                             static_cast<float>(pair.Velocity(row) / unit)};
    const Program* programs[] = {&dof.speed, &dof.target, &dof.force};
    // A speed or a force that the scene leaves out is unlimited.
    double values[] = {kUnlimitedMotorSpeed, 0, kUnlimitedMotorForce};
    for (int i = 0; i < 3; ++i) {
      if (programs[i]->components == 0) continue;
      values[i] = machine
                      .Run(*programs[i], Lanes<1>{at.a, at.a, 1},
                           {Cast<float>(body.position), body.velocity.linear, age[at.a]}, extras)
                      .x;
    }
    double speed = values[0] * unit;
    const double error = values[1] * unit - row.value;
    if (dof.target.components > 0) {
      // The motor goes no faster than its force could still stop it from at the target.
      double reactions[6];
      pair.Factor();
      const double limit =
          Min(Sqrt(Abs(values[2] * error) * pair.DofInverseMass(row, reactions)), Abs(speed));
      speed = Clamp(error / seconds, -limit, limit);
    }
    step_data.speeds[n] = static_cast<float>(speed);
    step_data.forces[n] = static_cast<float>(Abs(values[2]));
    return values[2] != 0 &&
           (dof.target.components > 0 ? Abs(error) > kMotorTargetTolerance : speed != 0);
  }
};

struct SolveJoints {
  JointView view;
  In<Constraint> constraints;
  SolverPass pass;

  SD_INLINE void operator()(int32_t i) const { SolveOne(i); }
  SD_INLINE void SolveOne(int32_t i) const;

  SD_INLINE void WarmStart(const JointPose& pose, const JointState& state,
                           JointBodies& pair) const {
    for (int i = 0; i < pose.lock_count; ++i)
      pair.ApplyImpulse(pose.locks[i], state.locks[i] * pass.substep);
    for (int n = 0; n < pose.dof_count; ++n) {
      const JointState::Dof& own = state.dofs[n];
      pair.ApplyImpulse(pose.dofs[n], (own.low - own.high + own.motor + own.spring) * pass.substep);
    }
    const Vec3d friction = Cast<double>(state.friction);
    pair.ApplyImpulse({{}, friction, friction}, pass.substep);
  }

  SD_INLINE void SolveLockedAxes(const Joint& joint, const JointPose& pose, JointState& state,
                                 JointBodies& pair) const {
    const double h = pass.substep;
    // The anchors move along arcs, not tangents. Without this correction a pendulum would lose its
    // energy.
    Vec3d arc_velocity = {};
    for (int side = 0; side < 2 && pass.kind == SolverPass::Kind::kSolve && joint.is_angular();
         ++side) {
      const Vec3d spin = pair.AngularVelocityOf(side);
      if (Length(spin) * h < kMaxArcCorrectionAngle)
        arc_velocity += Cross(spin, Cross(spin, pose.arms[side])) * (side == 0 ? h / 2 : -h / 2);
    }
    double impulses[6];
    for (int i = 0; i < pose.lock_count; ++i) {
      const JacobianRow& lock = pose.locks[i];
      impulses[i] = -pair.Velocity(lock) - Dot(arc_velocity, lock.linear) -
                    pass.softness.bias_rate * lock.value;
    }
    pair.SolveLocks(impulses);
    for (int i = 0; i < pose.lock_count; ++i) {
      const double next = (state.locks[i] * h + impulses[i]) * pass.softness.mass_scale;
      pair.ApplyImpulse(pose.locks[i], next - state.locks[i] * h);
      state.locks[i] = static_cast<float>(next / h);
    }
  }

  // Sets one of the forces along a row to `target`, and applies the change together with the locks'
  // reactions to it.
  SD_INLINE void SetForce(const JointPose& pose, const JacobianRow& row, const double* reactions,
                          double sign, double target, float& force, JointState& state,
                          JointBodies& pair) const {
    const double change = (target - force) * sign;
    force = static_cast<float>(target);
    if (change == 0) return;
    pair.ApplyImpulse(row, change * pass.substep);
    for (int i = 0; i < pose.lock_count; ++i) {
      pair.ApplyImpulse(pose.locks[i], -reactions[i] * change * pass.substep);
      state.locks[i] -= static_cast<float>(reactions[i] * change);
    }
  }

  // Solves the spring, the motor and the two limits of degree of freedom `n`.
  SD_INLINE void SolveDof(const JointDof& dof, const JointPose& pose, int n,
                          const JointStepData& step_data, JointState& state,
                          JointBodies& pair) const {
    const double h = pass.substep;
    const JacobianRow& row = pose.dofs[n];
    JointState::Dof& own = state.dofs[n];
    double reactions[6];
    // The velocity that a unit force gives in one substep.
    const double gain = pair.DofInverseMass(row, reactions) * h;
    if (dof.has_spring() && pass.kind == SolverPass::Kind::kSolve) {
      // A spring is integrated implicitly only as far as it is too stiff for the substep, because
      // implicit integration damps it.
      const double damping = dof.damping + h * dof.stiffness * Min(h * dof.stiffness * gain, 1.0);
      const double target = -(dof.stiffness * (row.value - dof.rest) +
                              damping * (pair.Velocity(row) - gain * own.spring)) /
                            (1 + damping * gain);
      SetForce(pose, row, reactions, 1, target, own.spring, state, pair);
    }
    if (dof.has_motor()) {
      const double limit = step_data.forces[n];
      SetForce(pose, row, reactions, 1,
               Clamp(own.motor + (step_data.speeds[n] - pair.Velocity(row)) / gain, -limit, limit),
               own.motor, state, pair);
    }
    for (int side = 0; side < 2; ++side) {
      const double sign = side == 0 ? 1 : -1;
      const double clearance = side == 0 ? row.value - dof.low : dof.high - row.value;
      float& force = side == 0 ? own.low : own.high;
      const double velocity = sign * pair.Velocity(row);
      const double target =
          clearance > 0 ? force - (velocity + clearance / h) / gain
                        : (force - (velocity + clearance * pass.softness.bias_rate) / gain) *
                              pass.softness.mass_scale;
      SetForce(pose, row, reactions, sign, Max(target, 0.0), force, state, pair);
    }
  }

  // Solves a ball joint's friction, whose torque is at most `limit`.
  SD_INLINE void SolveFriction(double limit, const JointPose& pose, JointState& state,
                               JointBodies& pair) const {
    double reactions[3][6];
    Vec3d gains = {};
    for (int axis = 0; axis < 3; ++axis)
      gains += Axis(axis) * pair.DofInverseMass({{}, Axis(axis), Axis(axis)}, reactions[axis]);
    const Vec3d spin = pair.AngularVelocityOf(0) - pair.AngularVelocityOf(1);
    Vec3d target =
        Cast<double>(state.friction) - spin / ((gains.x + gains.y + gains.z) * pass.substep);
    target = target * Min(limit / Max(Length(target), 1 / kFar), 1.0);
    float* forces[] = {&state.friction.x, &state.friction.y, &state.friction.z};
    for (int axis = 0; axis < 3; ++axis)
      SetForce(pose, {{}, Axis(axis), Axis(axis)}, reactions[axis], 1, target[axis], *forces[axis],
               state, pair);
  }
};

SD_OUTLINE void SolveJoint(const SolveJoints& kernel, const Constraint& at) {
  const JointView& view = kernel.view;
  const Joint& joint = view.joints[at.number];
  const CurrentPose pose(view, at);
  JointBodies pair(at, view.bodies, view.solver_state, pose);
  JointState state = view.states[at.number];
  JointStepData step_data = view.step_data[at.number];
  if (kernel.pass.kind == SolverPass::Kind::kWarmStart) {
    kernel.WarmStart(pose, state, pair);
  } else {
    pair.Factor();
    kernel.SolveLockedAxes(joint, pose, state, pair);
    if (joint.friction > 0) kernel.SolveFriction(joint.friction, pose, state, pair);
    for (int n = 0; n < pose.dof_count; ++n) {
      state.dofs[n].value = static_cast<float>(pose.dofs[n].value);
      if (!joint.dofs[n].is_idle()) kernel.SolveDof(joint.dofs[n], pose, n, step_data, state, pair);
    }
    view.states.Set(at.number, state);
  }
  if (kernel.pass.kind == SolverPass::Kind::kRelax) {
    const auto add = [&](const JacobianRow& row, double force) SD_LAMBDA {
      const bool is_angular = row.linear == Vec3d{};
      (is_angular ? step_data.moment : step_data.impulse) +=
          Cast<float>((is_angular ? row.angular_a : row.linear) * (force * kernel.pass.substep));
    };
    for (int i = 0; i < pose.lock_count; ++i) add(pose.locks[i], state.locks[i]);
    for (int n = 0; n < pose.dof_count; ++n)
      add(pose.dofs[n], state.dofs[n].low - state.dofs[n].high + state.dofs[n].spring);
    view.step_data.Set(at.number, step_data);
  }
  if (view.bodies[at.a].inverse_mass > 0)
    view.solver_state.velocities.Set(at.a, pair.VelocityOf(0));
  if (view.bodies[at.b].inverse_mass > 0)
    view.solver_state.velocities.Set(at.b, pair.VelocityOf(1));
}

SD_INLINE void SolveJoints::SolveOne(int32_t i) const { SolveJoint(*this, constraints[i]); }

// Breaks the joints whose mean force or torque over the step exceeds their threshold. `events` is
// never null in a scene whose joints can break.
struct BreakJoints {
  JointView view;
  In<Constraint> constraints;
  double seconds, time;
  AppendView<ContactEvent> events;

  SD_INLINE void operator()(int32_t i) const {
    const Constraint& at = constraints[i];
    const Joint& joint = view.joints[at.number];
    if (!joint.can_break()) return;
    const JointStepData& step_data = view.step_data[at.number];
    const Vec3d force = Cast<double>(step_data.impulse) / seconds;
    if (!(Length(force) > joint.break_force ||
          Length(Cast<double>(step_data.moment)) / seconds > joint.break_torque))
      return;
    view.states.Set(at.number, {.is_broken = 1});
    const Body& body = view.bodies[at.a];
    const Vec3d anchor = body.position +
                         Cast<double>(view.solver_state.displacements[at.a].linear) +
                         AxesOf(view.solver_state.rotations[at.a]).Linear(joint.anchors[0]);
    events.Add({time,
                body.id,
                body.object,
                Manifold::kNoCollider,
                Cast<float>(anchor),
                Cast<float>(DirectionOr(force, {})),
                {},
                view.bodies[at.b].id,
                joint.number});
  }
};

}  // namespace spindrift
