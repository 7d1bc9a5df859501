#include "server/scene/compile_joints.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "gpu/rigid/body.h"
#include "server/scene/load_skeleton.h"
#include "server/scene/rigid_expressions.h"
#include "server/scene/scene_index.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

// The axes of a dual hinge may be about a degree from perpendicular.
constexpr double kMaxAxisCosine = 0.02;

class JointCompiler {
 public:
  JointCompiler(const v1::Scene& scene, Model& model, RigidModel& rigid)
      : scene_(scene),
        index_(scene),
        model_(model),
        rigid_(rigid),
        expressions_(scene, model, {{"value", JointDof::kValue}, {"rate", JointDof::kRate}}) {}

  absl::Status Add(const v1::Joint& source, const ScenePath& path) {
    joint_ = {.break_force = source.has_break_force() ? source.break_force() : kFar,
              .break_torque = source.has_break_torque() ? source.break_torque() : kFar,
              .number = static_cast<int32_t>(rigid_.joint_names.size()),
              .collides = source.has_collide() ? source.collide() : source.has_spring()};
    if (source.bodies_size() > 2) return path.Field("bodies").Error("must be one or two");
    for (int side = 0; side < source.bodies_size(); ++side) {
      ASSIGN_OR_RETURN(joint_.ids[side], FindBody(source.bodies(side), path.Field("bodies")));
    }
    if (joint_.ids[0] == joint_.ids[1])
      return path.Field("bodies").Error("are one and the same body");
    RETURN_IF_ERROR(SetKind(
        source,
        path.Field(v1::Joint::descriptor()->FindFieldByNumber(source.kind_case())->name())));
    rigid_.joints.push_back(joint_);
    rigid_.joint_names.push_back(path.named + "'s motor");
    return absl::OkStatus();
  }

 private:
  // `name` is an object's name, optionally followed by a copy's number, a bone's name or both,
  // separated by dots.
  absl::StatusOr<int64_t> FindBody(const std::string& name, const ScenePath& path) const {
    std::optional<int32_t> found;
    // Object names may contain dots too, so the longest match wins.
    for (size_t end = name.size(); !found && end > 0 && end != std::string::npos;
         end = name.rfind('.', end - 1))
      found = index_.ObjectNamed(std::string_view(name).substr(0, end));
    const std::string named = "names \"" + name + "\", which ";
    if (!found) return path.Error(named + "is not among the objects");
    const int32_t object = *found;
    if (!model_.objects[object].is_rigid_body())
      return path.Error(named + "is no rigid body or ragdoll");
    const RigidModel::PerObject& bodies = rigid_.objects[object];
    if (bodies.count == 0)
      return path.Error(named + "is emitted, and so is not there at the start");
    const auto ragdoll = std::ranges::find(rigid_.ragdolls, object, &Ragdoll::object);
    const auto each = ragdoll == rigid_.ragdolls.end() ? 1 : std::ssize(ragdoll->skeleton->parts);
    const int64_t copies = bodies.count / each;
    std::string rest = name.substr(Min(scene_.objects(object).name().size() + 1, name.size()));
    const std::pair<std::string, std::string> split = absl::StrSplit(rest, absl::MaxSplits('.', 1));
    int64_t copy = 0;
    const bool has_copy = absl::SimpleAtoi(split.first, &copy);
    if (has_copy) rest = split.second;
    if (has_copy ? copy < 0 || copy >= copies : copies > 1)
      return path.Error(absl::StrCat(named, "needs the number of a copy, from ",
                                     scene_.objects(object).name(), ".0 to ",
                                     scene_.objects(object).name(), ".", copies - 1));
    const int64_t first = bodies.first_id + (has_copy ? copy : 0) * each;
    if (rest.empty()) return first;
    if (ragdoll == rigid_.ragdolls.end()) return path.Error(named + "is not among the objects");
    ASSIGN_OR_RETURN(const int32_t bone, FindBone(*ragdoll->skeleton, rest, path));
    return first + ragdoll->skeleton->bones[bone].part;
  }

  Placement PlacementOf(int side) const {
    return joint_.ids[side] < 0 ? Placement{} : rigid_.seeds[joint_.ids[side]].placement;
  }

  void Place(Joint::Kind kind, const Vec3d& first_anchor, const Vec3d& second_anchor,
             const Quaternion<float>& frame) {
    joint_.kind = kind;
    for (int side = 0; side < 2; ++side) {
      const Placement body = PlacementOf(side);
      joint_.anchors[side] =
          body.axes().Transposed((side == 0 ? first_anchor : second_anchor) - body.position);
      joint_.frames[side] = body.rotation.Inverse().After(frame);
    }
  }

  absl::Status SetKind(const v1::Joint& source, const ScenePath& path) {
    using Kind = Joint::Kind;
    const Vec3d centre = PlacementOf(0).position;
    const Vec3d other = joint_.ids[1] < 0 ? centre : PlacementOf(1).position;
    if (source.has_ball()) return SetBall(source.ball(), path);
    if (source.has_dual_hinge()) return SetDualHinge(source.dual_hinge(), path);
    if (source.has_spring()) {
      const v1::Joint::Spring& spring = source.spring();
      if (joint_.ids[1] < 0 && spring.to().empty())
        return path.Error("needs \"to\", its place in the world");
      const Vec3d from = ToVector(spring.from(), centre);
      const Vec3d to = ToVector(spring.to(), other);
      Place(Kind::kSpring, from, to, FrameAlong(from - to));
      RETURN_IF_ERROR(SetFreedom(spring, path, 0));
      if (!spring.has_rest()) joint_.dofs[0].rest = Length(from - to);
      return joint_.dofs[0].is_idle()
                 ? path.Error("needs one of stiffness, damping, min, max and motor")
                 : absl::OkStatus();
    }
    if (source.has_hinge()) {
      const Vec3d anchor = ToVector(source.hinge().anchor());
      Place(Kind::kHinge, anchor, anchor, FrameAlong(ToVector(source.hinge().axis())));
      return SetFreedom(source.hinge(), path, 0);
    }
    if (source.has_slider()) {
      Place(Kind::kSlider, centre, centre, FrameAlong(ToVector(source.slider().axis())));
      return SetFreedom(source.slider(), path, 0);
    }
    const Vec3d anchor = ToVector(source.fixed().anchor(), Mix(centre, other, 0.5));
    Place(Kind::kFixed, anchor, anchor, Placement{}.rotation);
    return absl::OkStatus();
  }

  absl::Status SetBall(const v1::Joint::Ball& ball, const ScenePath& path) {
    const Vec3d anchor = ToVector(ball.anchor());
    Place(Joint::Kind::kBall, anchor, anchor,
          FrameAlong(ToVector(ball.axis(), PlacementOf(0).position - anchor)));
    if (ball.has_twist()) joint_.dofs[0] = {-ball.twist() * kDegree, ball.twist() * kDegree};
    if (ball.has_swing()) joint_.dofs[1].high = ball.swing() * kDegree;
    joint_.friction = ball.friction();
    return ball.has_motor() ? SetMotor(ball.motor(), path.Field("motor"), joint_.dofs[0])
                            : absl::OkStatus();
  }

  absl::Status SetDualHinge(const v1::Joint::DualHinge& hinge, const ScenePath& path) {
    const Vec3d anchor = ToVector(hinge.anchor());
    const Vec3d first = ToVector(hinge.first().axis());
    const Vec3d second = ToVector(hinge.second().axis());
    if (Abs(Dot(first, second)) > kMaxAxisCosine * Length(first) * Length(second))
      return path.Field("second").Field("axis").Error("must be at right angles to the first");
    Place(Joint::Kind::kDualHinge, anchor, anchor, FrameAlong(first, second));
    RETURN_IF_ERROR(SetFreedom(hinge.first(), path.Field("first"), 0));
    return SetFreedom(hinge.second(), path.Field("second"), 1);
  }

  template <class Message>
  absl::Status SetFreedom(const Message& source, const ScenePath& path, int number) {
    const double unit = joint_.is_angular() ? kDegree : 1;
    JointDof& dof = joint_.dofs[number];
    dof = {source.has_min() ? source.min() * unit : -kFar,
           source.has_max() ? source.max() * unit : kFar, source.stiffness(), source.damping(),
           source.rest() * unit};
    if (dof.low > dof.high) return path.Field("max").Error("must not be below min");
    return source.has_motor() ? SetMotor(source.motor(), path.Field("motor"), dof)
                              : absl::OkStatus();
  }

  absl::Status SetMotor(const v1::Joint::Motor& motor, const ScenePath& path, JointDof& dof) {
    if (!motor.has_speed() && !motor.has_target())
      return path.Error(R"(needs "speed" or "target")");
    RETURN_IF_ERROR(expressions_.Compile(motor, "speed", 1, path, dof.speed));
    RETURN_IF_ERROR(expressions_.Compile(motor, "target", 1, path, dof.target));
    return expressions_.Compile(motor, "force", 1, path, dof.force);
  }

  const v1::Scene& scene_;
  const SceneIndex index_;
  const Model& model_;
  RigidModel& rigid_;
  RigidExpressions expressions_;
  Joint joint_;
};

}  // namespace

Quaternion<float> FrameAlong(const Vec3d& x, const Vec3d& y) {
  const Vec3d along = DirectionOr(x, Axis(1));
  return RotationOf({along, y == Vec3d{} ? Axis(Abs(along.x) < 0.9 ? 0 : 1) : y});
}

absl::Status CompileJoints(const v1::Scene& scene, Model& model, RigidModel& rigid) {
  JointCompiler compiler(scene, model, rigid);
  for (int i = 0; i < scene.joints_size(); ++i)
    RETURN_IF_ERROR(compiler.Add(scene.joints(i),
                                 ScenePath{}.Field("joints").Element(i, scene.joints(i).name())));
  return absl::OkStatus();
}

}  // namespace spindrift::server
