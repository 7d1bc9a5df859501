// Joints, one at a time and in double precision.
//
// A joint's locks are solved together, and its limits, motors and springs within the freedom that
// those leave. So a light body on a long arm needs no more passes than any other.
#pragma once

#include "gpu/device/append_view.h"
#include "gpu/expression/machine.h"
#include "gpu/model/contact_event.h"
#include "gpu/rigid/contact_rows.h"
#include "gpu/rigid/joint_pose.h"

namespace spindrift {

// What a joint has for one step.
struct JointWork {
  // Of each motor: the speed that it aims at, and the most force.
  float speeds[2], forces[2];
  // Over the step so far, about the anchor.
  Vec3f impulse, moment;
};

// Two bodies, as a joint moves them.
class JointBodies {
 public:
  SD_INLINE JointBodies(const Constraint& at, In<Body> bodies, const Progress& progress,
                        const JointPose& pose)
      : pose_(pose),
        a_(SideOf(bodies[at.a], progress.velocities[at.a], progress.turns[at.a])),
        b_(SideOf(bodies[at.b], progress.velocities[at.b], progress.turns[at.b])) {}

  SD_INLINE const Vec3d& SpinOf(int side) const { return (side == 0 ? a_ : b_).angular; }
  // As Progress has it.
  SD_INLINE Twist VelocityOf(int side) const {
    const Side& own = side == 0 ? a_ : b_;
    return {Cast<float>(own.linear), own.tilt.Inverse()(Cast<float>(own.angular))};
  }
  SD_INLINE double Rate(const Measure& m) const {
    return Dot(m.linear, a_.linear - b_.linear) + Dot(m.of_a, a_.angular) - Dot(m.of_b, b_.angular);
  }
  SD_INLINE void Push(const Measure& m, double impulse) {
    a_.linear += m.linear * (impulse * a_.inverse_mass);
    b_.linear += m.linear * (-impulse * b_.inverse_mass);
    a_.angular += a_.inverse_inertia * m.of_a * impulse;
    b_.angular += b_.inverse_inertia * m.of_b * -impulse;
  }

  // Factors the locks' matrix as L · D · Lᵀ. The three below need it.
  SD_INLINE void Factor() {
    for (int i = 0; i < pose_.lock_count; ++i) {
      for (int j = 0; j <= i; ++j) {
        double sum = Yield(pose_.locks[i], pose_.locks[j]);
        for (int k = 0; k < j; ++k) sum -= lower_[i][k] * lower_[j][k] * lower_[k][k];
        lower_[i][j] = j < i ? sum / lower_[j][j] : sum > 0 ? sum : kFar;
      }
    }
  }
  // From the changes of rate that the locks need, to their impulses.
  SD_INLINE void SolveLocks(double* values) const {
    for (int i = 0; i < pose_.lock_count; ++i) {
      for (int k = 0; k < i; ++k) values[i] -= lower_[i][k] * values[k];
    }
    for (int i = pose_.lock_count - 1; i >= 0; --i) {
      values[i] /= lower_[i][i];
      for (int k = i + 1; k < pose_.lock_count; ++k) values[i] -= lower_[k][i] * values[k];
    }
  }
  // The rate that a unit impulse gives a freedom while the locks hold, and the impulses that it
  // takes from them.
  SD_INLINE double FreeYield(const Measure& m, double* taken) const {
    double rates[6];
    for (int i = 0; i < pose_.lock_count; ++i) taken[i] = rates[i] = Yield(pose_.locks[i], m);
    SolveLocks(taken);
    double yield = Yield(m, m);
    for (int i = 0; i < pose_.lock_count; ++i) yield -= taken[i] * rates[i];
    return Max(yield, 1e-12 * Yield(m, m) + 1 / kFar);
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
    side.inverse_inertia = side.inverse_inertia.Turned(axes.x, axes.y, axes.z);
    side.angular = axes.Linear(side.angular);
    return side;
  }

  SD_INLINE double Yield(const Measure& m, const Measure& n) const {
    return (a_.inverse_mass + b_.inverse_mass) * Dot(m.linear, n.linear) +
           Dot(a_.inverse_inertia * m.of_a, n.of_a) + Dot(b_.inverse_inertia * m.of_b, n.of_b);
  }

  const JointPose& pose_;
  Side a_, b_;
  // D is on the diagonal.
  double lower_[6][6];
};

struct JointView {
  In<Body> bodies;
  In<Joint> joints;
  Out<JointState> memory;
  Out<JointWork> work;
  Progress progress;
};

// It and JointBodies are made in place: nvcc gives a returned struct a second copy on the stack.
struct CurrentPose : JointPose {
  SD_INLINE CurrentPose(const JointView& view, const Constraint& at)
      : JointPose(
            view.joints[at.number], view.memory[at.number],
            view.bodies[at.a].position - view.bodies[at.b].position +
                Cast<double>(view.progress.shifts[at.a].linear - view.progress.shifts[at.b].linear),
            view.progress.turns[at.a], view.progress.turns[at.b]) {}
};

// Runs the motors' expressions. It tallies as ReviewPairs does, with a joint's number for a rule's.
struct OpenJoints {
  JointView view;
  Machine machine;
  In<float> age;
  double seconds;
  Out<IslandEdge> ties;

  SD_INLINE Tally operator()(int32_t i) const {
    IslandEdge tie = ties[i];
    if (tie.flags == 0) return {};
    const Joint& joint = view.joints[i];
    const auto pushes = [&](int32_t body) SD_LAMBDA {
      return view.bodies[body].inverse_mass == 0 && view.bodies[body].is_still == 0;
    };
    bool nudges = pushes(tie.a) || pushes(tie.b);
    JointWork work = {};
    for (int n = 0; n < 2; ++n) {
      if (!joint.freedoms[n].has_motor()) continue;
      nudges = RunMotor(joint, {tie.a, tie.b, i}, n, work) || nudges;
      if (!(Abs(work.speeds[n]) < 1e18F && work.forces[n] >= 0)) return {0, joint.number + 1};
    }
    view.work.Set(i, work);
    if (nudges == ((tie.flags & IslandEdge::kNudges) != 0)) return {};
    tie.flags ^= IslandEdge::kNudges;
    ties.Set(i, tie);
    return {1};
  }

 private:
  // Returns whether it has something to do.
  SD_INLINE bool RunMotor(const Joint& joint, const Constraint& at, int n, JointWork& work) const {
    const Freedom& freedom = joint.freedoms[n];
    const CurrentPose pose(view, at);
    JointBodies both(at, view.bodies, view.progress, pose);
    const Measure& measure = pose.freedoms[n];
    const double unit = joint.is_angular() ? kDegree : 1;
    const Body& body = view.bodies[at.a];
    const float extras[Freedom::kExtras] = {static_cast<float>(measure.value / unit),
                                            static_cast<float>(both.Rate(measure) / unit)};
    const Program* programs[] = {&freedom.speed, &freedom.target, &freedom.force};
    double values[] = {1e17, 0, 1e18};
    for (int i = 0; i < 3; ++i) {
      if (programs[i]->components == 0) continue;
      values[i] = machine
                      .Run(*programs[i], Lanes<1>{at.a, at.a, 1},
                           {Cast<float>(body.position), body.velocity.linear, age[at.a]}, extras)
                      .x;
    }
    double speed = values[0] * unit;
    const double error = values[1] * unit - measure.value;
    if (freedom.target.components > 0) {
      // No faster than it could still stop from.
      double taken[6];
      both.Factor();
      const double most =
          Min(Sqrt(Abs(values[2] * error) * both.FreeYield(measure, taken)), Abs(speed));
      speed = Clamp(error / seconds, -most, most);
    }
    work.speeds[n] = static_cast<float>(speed);
    work.forces[n] = static_cast<float>(Abs(values[2]));
    return values[2] != 0 && (freedom.target.components > 0 ? Abs(error) > 1e-3 : speed != 0);
  }
};

struct SolveJoints {
  JointView view;
  In<Constraint> constraints;
  Pass pass;

  SD_INLINE void operator()(int32_t i) const { One(i); }
  SD_INLINE void One(int32_t i) const;

  SD_INLINE void Warm(const JointPose& pose, const JointState& memory, JointBodies& both) const {
    for (int i = 0; i < pose.lock_count; ++i)
      both.Push(pose.locks[i], memory.locks[i] * pass.substep);
    for (int n = 0; n < pose.freedom_count; ++n) {
      const JointState::OfFreedom& own = memory.freedoms[n];
      both.Push(pose.freedoms[n], (own.low - own.high + own.motor + own.spring) * pass.substep);
    }
    const Vec3d friction = Cast<double>(memory.friction);
    both.Push({{}, friction, friction}, pass.substep);
  }

  SD_INLINE void Lock(const Joint& joint, const JointPose& pose, JointState& memory,
                      JointBodies& both) const {
    const double h = pass.substep;
    // The anchors go in arcs. Without allowing for that, a swing would lose its energy.
    Vec3d curve = {};
    for (int side = 0; side < 2 && pass.kind == Pass::Kind::kSolve && joint.is_angular(); ++side) {
      const Vec3d spin = both.SpinOf(side);
      if (Length(spin) * h < 0.5)
        curve += Cross(spin, Cross(spin, pose.arms[side])) * (side == 0 ? h / 2 : -h / 2);
    }
    double impulses[6];
    for (int i = 0; i < pose.lock_count; ++i) {
      const Measure& lock = pose.locks[i];
      impulses[i] = -both.Rate(lock) - Dot(curve, lock.linear) - pass.softness.rate * lock.value;
    }
    both.SolveLocks(impulses);
    for (int i = 0; i < pose.lock_count; ++i) {
      const double next = (memory.locks[i] * h + impulses[i]) * pass.softness.kept;
      both.Push(pose.locks[i], next - memory.locks[i] * h);
      memory.locks[i] = static_cast<float>(next / h);
    }
  }

  // Sets one of the forces along a measure, and has the locks bear their part of the change.
  SD_INLINE void Set(const JointPose& pose, const Measure& measure, const double* taken,
                     double sign, double wanted, float& force, JointState& memory,
                     JointBodies& both) const {
    const double change = (wanted - force) * sign;
    force = static_cast<float>(wanted);
    if (change == 0) return;
    both.Push(measure, change * pass.substep);
    for (int i = 0; i < pose.lock_count; ++i) {
      both.Push(pose.locks[i], -taken[i] * change * pass.substep);
      memory.locks[i] -= static_cast<float>(taken[i] * change);
    }
  }

  SD_INLINE void Guide(const Freedom& freedom, const JointPose& pose, int n, const JointWork& work,
                       JointState& memory, JointBodies& both) const {
    const double h = pass.substep;
    const Measure& measure = pose.freedoms[n];
    JointState::OfFreedom& own = memory.freedoms[n];
    double taken[6];
    // The rate that a unit of force gives in a substep.
    const double gain = both.FreeYield(measure, taken) * h;
    if (freedom.has_spring() && pass.kind == Pass::Kind::kSolve) {
      // Only one that is too stiff for the substep is taken implicitly, which damps it.
      const double damping =
          freedom.damping + h * freedom.stiffness * Min(h * freedom.stiffness * gain, 1.0);
      const double wanted = -(freedom.stiffness * (measure.value - freedom.rest) +
                              damping * (both.Rate(measure) - gain * own.spring)) /
                            (1 + damping * gain);
      Set(pose, measure, taken, 1, wanted, own.spring, memory, both);
    }
    if (freedom.has_motor()) {
      const double most = work.forces[n];
      Set(pose, measure, taken, 1,
          Clamp(own.motor + (work.speeds[n] - both.Rate(measure)) / gain, -most, most), own.motor,
          memory, both);
    }
    for (int side = 0; side < 2; ++side) {
      const double sign = side == 0 ? 1 : -1;
      const double room = side == 0 ? measure.value - freedom.low : freedom.high - measure.value;
      float& force = side == 0 ? own.low : own.high;
      const double rate = sign * both.Rate(measure);
      const double wanted =
          room > 0 ? force - (rate + room / h) / gain
                   : (force - (rate + room * pass.softness.rate) / gain) * pass.softness.kept;
      Set(pose, measure, taken, sign, Max(wanted, 0.0), force, memory, both);
    }
  }

  SD_INLINE void Rub(double most, const JointPose& pose, JointState& memory,
                     JointBodies& both) const {
    double taken[3][6];
    Vec3d gains = {};
    for (int axis = 0; axis < 3; ++axis)
      gains += Axis(axis) * both.FreeYield({{}, Axis(axis), Axis(axis)}, taken[axis]);
    const Vec3d spin = both.SpinOf(0) - both.SpinOf(1);
    Vec3d wanted =
        Cast<double>(memory.friction) - spin / ((gains.x + gains.y + gains.z) * pass.substep);
    wanted = wanted * Min(most / Max(Length(wanted), 1 / kFar), 1.0);
    float* forces[] = {&memory.friction.x, &memory.friction.y, &memory.friction.z};
    for (int axis = 0; axis < 3; ++axis)
      Set(pose, {{}, Axis(axis), Axis(axis)}, taken[axis], 1, wanted[axis], *forces[axis], memory,
          both);
  }
};

SD_OUTLINE void SolveJoint(const SolveJoints& kernel, const Constraint& at) {
  const JointView& view = kernel.view;
  const Joint& joint = view.joints[at.number];
  const CurrentPose pose(view, at);
  JointBodies both(at, view.bodies, view.progress, pose);
  JointState memory = view.memory[at.number];
  JointWork work = view.work[at.number];
  if (kernel.pass.kind == Pass::Kind::kWarm) {
    kernel.Warm(pose, memory, both);
  } else {
    both.Factor();
    kernel.Lock(joint, pose, memory, both);
    if (joint.friction > 0) kernel.Rub(joint.friction, pose, memory, both);
    for (int n = 0; n < pose.freedom_count; ++n) {
      memory.freedoms[n].value = static_cast<float>(pose.freedoms[n].value);
      if (!joint.freedoms[n].is_idle())
        kernel.Guide(joint.freedoms[n], pose, n, work, memory, both);
    }
    view.memory.Set(at.number, memory);
  }
  if (kernel.pass.kind == Pass::Kind::kRelax) {
    const auto add = [&](const Measure& measure, double force) SD_LAMBDA {
      const bool is_turn = measure.linear == Vec3d{};
      (is_turn ? work.moment : work.impulse) +=
          Cast<float>((is_turn ? measure.of_a : measure.linear) * (force * kernel.pass.substep));
    };
    for (int i = 0; i < pose.lock_count; ++i) add(pose.locks[i], memory.locks[i]);
    for (int n = 0; n < pose.freedom_count; ++n)
      add(pose.freedoms[n],
          memory.freedoms[n].low - memory.freedoms[n].high + memory.freedoms[n].spring);
    view.work.Set(at.number, work);
  }
  if (view.bodies[at.a].inverse_mass > 0) view.progress.velocities.Set(at.a, both.VelocityOf(0));
  if (view.bodies[at.b].inverse_mass > 0) view.progress.velocities.Set(at.b, both.VelocityOf(1));
}

SD_INLINE void SolveJoints::One(int32_t i) const { SolveJoint(*this, constraints[i]); }

// By the mean force and torque over the step. A scene in which any can break has a sink.
struct BreakJoints {
  JointView view;
  In<Constraint> constraints;
  double seconds, time;
  AppendView<ContactEvent> events;

  SD_INLINE void operator()(int32_t i) const {
    const Constraint& at = constraints[i];
    const Joint& joint = view.joints[at.number];
    if (!joint.can_break()) return;
    const JointWork& work = view.work[at.number];
    const Vec3d force = Cast<double>(work.impulse) / seconds;
    if (!(Length(force) > joint.break_force ||
          Length(Cast<double>(work.moment)) / seconds > joint.break_torque))
      return;
    view.memory.Set(at.number, {.is_broken = 1});
    const Body& body = view.bodies[at.a];
    const Vec3d anchor = body.position + Cast<double>(view.progress.shifts[at.a].linear) +
                         AxesOf(view.progress.turns[at.a]).Linear(joint.anchors[0]);
    events.Add({time,
                body.id,
                body.object,
                -1,
                Cast<float>(anchor),
                Cast<float>(DirectionOr(force, {})),
                {},
                view.bodies[at.b].id,
                joint.number});
  }
};

}  // namespace spindrift
