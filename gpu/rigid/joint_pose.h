// A joint's constraint errors, free coordinates and Jacobian at one instant.
#pragma once

#include "gpu/model/rigid/joint.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// A scalar function of two bodies' poses, with its Jacobian. Its rate of change is linear · (v_a -
// v_b) + angular_a · ω_a - angular_b · ω_b.
struct JacobianRow {
  Vec3d linear, angular_a, angular_b;
  double value;
};

struct JointPose {
  // The locked axes, whose values must stay zero.
  JacobianRow locks[6];
  int lock_count = 0;
  JacobianRow dofs[2];
  int dof_count = 0;
  // The vector from each body's centre of mass to its anchor.
  Vec3d arms[2];

  // `offset` is the vector from the second body's centre of mass to the first's.
  SD_INLINE JointPose(const Joint& joint, const JointState& state, const Vec3d& offset,
                      const Quaternion<float>& rotation_a, const Quaternion<float>& rotation_b)
      : arms{AxesOf(rotation_a).Linear(joint.anchors[0]),
             AxesOf(rotation_b).Linear(joint.anchors[1])} {
    using Kind = Joint::Kind;
    const Quaternion<float> frame_a = rotation_a.After(joint.frames[0]);
    const Quaternion<float> frame_b = rotation_b.After(joint.frames[1]);
    const Affine a = AxesOf(frame_a), b = AxesOf(frame_b);
    const Vec3d gap = offset + arms[0] - arms[1];
    const auto along = [&](const Vec3d& axis, const Vec3d& arm_b) SD_LAMBDA {
      return JacobianRow{axis, Cross(arms[0], axis), Cross(arm_b, axis), Dot(gap, axis)};
    };
    const auto about = [](const Vec3d& axis, double value) SD_LAMBDA {
      return JacobianRow{{}, axis, axis, value};
    };
    // Adds an angular degree of freedom, unwrapped to the revolution nearest to its last value.
    const auto add_angle = [&](const Vec3d& axis, double sine, double cosine,
                               double multiple) SD_LAMBDA {
      constexpr double kTwoPi = 6.283185307179586;
      const double angle =
          multiple * Functions<1>::Angle(static_cast<float>(sine), static_cast<float>(cosine));
      const auto revolutions = RoundToInt((state.dofs[dof_count].value - angle) / kTwoPi);
      dofs[dof_count++] = about(axis, angle + kTwoPi * static_cast<double>(revolutions));
    };
    if (joint.kind == Kind::kSpring) {
      dofs[dof_count++] = along(DirectionOr(gap, b.x), arms[1]);
      return;
    }
    if (joint.kind == Kind::kSlider) {
      dofs[dof_count++] = along(b.x, arms[1] + gap);
      locks[lock_count++] = along(b.y, arms[1] + gap);
      locks[lock_count++] = along(b.z, arms[1] + gap);
    } else {
      for (int axis = 0; axis < 3; ++axis) locks[lock_count++] = along(Axis(axis), arms[1]);
    }
    const Quaternion<float> rotation = frame_b.Inverse().After(frame_a);
    if (joint.kind == Kind::kBall) {
      add_angle((a.x + b.x) / Max(1 + Dot(a.x, b.x), kMinTwistDivisor), rotation.x, rotation.w, 2);
      add_angle(DirectionOr(Cross(b.x, a.x), b.y), Length(Cross(b.x, a.x)), Dot(a.x, b.x), 1);
    } else if (joint.kind == Kind::kHinge) {
      locks[lock_count++] = about(Cross(a.x, b.y), Dot(a.x, b.y));
      locks[lock_count++] = about(Cross(a.x, b.z), Dot(a.x, b.z));
      add_angle(b.x, rotation.x, rotation.w, 2);
    } else if (joint.kind == Kind::kDualHinge) {
      locks[lock_count++] = about(Cross(a.y, b.x), Dot(a.y, b.x));
      add_angle(b.x, Dot(a.y, b.z), Dot(a.y, b.y), 1);
      add_angle(a.y, Dot(b.x, a.z), Dot(b.x, a.x), 1);
    } else {
      for (int axis = 0; axis < 3; ++axis)
        locks[lock_count++] =
            about(b.Linear(Axis(axis)), rotation[axis] * (rotation.w < 0 ? -2.0F : 2.0F));
    }
  }
};

}  // namespace spindrift
