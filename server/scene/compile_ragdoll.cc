#include "server/scene/compile_ragdoll.h"

#include "gpu/geometry/convex/separation.h"
#include "gpu/rigid/joint_pose.h"
#include "server/scene/compile_copies.h"
#include "server/scene/compile_joints.h"
#include "server/scene/load_skeleton.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

// A skeleton's parts at the size at which it was modelled, from which the copies are made.
class RagdollTemplate {
 public:
  RagdollTemplate(const v1::Ragdoll& source, Skeleton skeleton_given)
      : source_(source), skeleton_(std::make_shared<Skeleton>(std::move(skeleton_given))) {}

  const Bounds& bounds() const { return bounds_; }
  bool is_animated() const { return skeleton_->bones[0].skinning_matrices.size() > 1; }

  absl::Status Make(const ScenePath& path, BodyShapeLibrary& library) {
    skeleton_->loops = source_.loop();
    for (Hull& hull : skeleton_->SplitIntoParts(source_.least_share())) {
      const Shape& shape = shapes_.emplace_back(hull.mesh, Motion{});
      bounds_.Include(shape.LocalBounds());
      Assembly& assembly = assemblies_.emplace_back();
      assembly.moments = Moments::Of(shape.mesh()->triangles());
      library.AddHull(std::move(hull), {}, assembly);
    }
    if (shapes_.empty()) return path.Error("has a skin that is flat, and so no volume");
    for (int i = 0; i < source_.limbs_size(); ++i)
      RETURN_IF_ERROR(
          CheckLimb(source_.limbs(i), path.Field("limbs").Element(i, source_.limbs(i).name())));
    for (int32_t part = 1; part < std::ssize(shapes_); ++part) {
      joints_.push_back(JointOf(part));
      for (int32_t other = 0; other < part; ++other) {
        if (AreClose(part, other, library)) exclusions_.emplace_back(other, part);
      }
    }
    return absl::OkStatus();
  }

  // `target` has the settings that all the copy's parts share.
  absl::Status AddCopy(int32_t number, int32_t copy, KinematicTarget target, double start,
                       const ScenePath& path, Object& object, RigidModel& rigid) {
    const Vec3d scale = target.motion.scale.At(0);
    if (Smallest(scale) != Largest(scale) || scale.x < 0)
      return path.Error("is a ragdoll, and can only be scaled evenly");
    const int64_t first = std::ssize(rigid.seeds);
    std::vector<int32_t>& body_shapes = body_shapes_[scale.x];
    target.skeleton = skeleton_;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      if (body_shapes.size() == i) {
        ASSIGN_OR_RETURN(
            body_shapes.emplace_back(),
            AddShape(assemblies_[i], scale, source_.density(), 0, path, rigid.library));
      }
      target.bone = skeleton_->parts[i].bone;
      target.centre = skeleton_->parts[i].centre;
      AddSeed({number, body_shapes[i]}, target, start, rigid);
      object.shapes.push_back(
          Placed(shapes_[i], target.centre, scale.x, rigid.seeds.back().placement));
    }
    for (Joint joint : joints_) {
      for (int side = 0; side < 2; ++side) joint.anchors[side] = joint.anchors[side] * scale.x;
      joint.friction = source_.tone() * 9.81 *
                       rigid.library.shapes[body_shapes[joint.ids[0]]].mass *
                       Length(joint.anchors[0]);
      for (int64_t& id : joint.ids) id += first;
      rigid.joints.push_back(joint);
    }
    for (const auto& [a, b] : exclusions_) rigid.exclusions.emplace_back(first + a, first + b);
    rigid.ragdolls.push_back(
        {number, copy, first, skeleton_, scale.x, target.release + target.blend});
    return absl::OkStatus();
  }

 private:
  static Shape Placed(const Shape& shape, const Vec3d& centre, double scale,
                      const Placement& placement) {
    IndexedMesh mesh = shape.mesh()->source();
    for (Vec3d& vertex : mesh.vertices) vertex = placement.axes()((vertex - centre) * scale);
    return {std::move(mesh), Motion{}};
  }

  absl::Status CheckLimb(const v1::Ragdoll::Limb& limb, const ScenePath& path) const {
    ASSIGN_OR_RETURN(const int32_t bone, FindBone(*skeleton_, limb.name(), path.Field("name")));
    const int32_t part = skeleton_->bones[bone].part;
    if (part == 0 || skeleton_->parts[part].bone != bone)
      return path.Error(
          "has no joint: it is the root, or too small for a body of its own; see least_share");
    if (limb.hinge().empty() ? limb.has_min() || limb.has_max()
                             : limb.has_swing() || limb.has_twist())
      return path.Error("takes either swing and twist, or hinge, min and max");
    return limb.min() > limb.max() ? path.Field("max").Error("must not be below min")
                                   : absl::OkStatus();
  }

  // The joint's ids are the indices of parts.
  Joint JointOf(int32_t number) const {
    const Skeleton::Part& part = skeleton_->parts[number];
    const Skeleton::Part& parent = skeleton_->parts[part.parent];
    const Skeleton::Bone& bone = skeleton_->bones[part.bone];
    const auto found = std::ranges::find(source_.limbs(), bone.name, &v1::Ragdoll::Limb::name);
    const v1::Ragdoll::Limb limb = found == source_.limbs().end() ? v1::Ragdoll::Limb() : *found;
    const Vec3d anchor = bone.rest.offset;
    const Quaternion<float> frame = FrameAlong(ToVector(limb.hinge(), part.centre - anchor));
    Joint joint{limb.hinge().empty() ? Joint::Kind::kBall : Joint::Kind::kHinge,
                {number, part.parent},
                {anchor - part.centre, anchor - parent.centre},
                {frame, frame}};
    const double twist = limb.has_twist() ? limb.twist() : source_.twist();
    joint.dofs[0] = limb.hinge().empty() ? JointDof{-twist * kDegree, twist * kDegree}
                                         : JointDof{limb.min() * kDegree, limb.max() * kDegree};
    if (limb.hinge().empty())
      joint.dofs[1].high = (limb.has_swing() ? limb.swing() : source_.swing()) * kDegree;
    // Widen the limits to cover the animation, or a limb would snap back when it is released.
    for (size_t key = 0; key < bone.skinning_matrices.size(); ++key) {
      const JointPose pose(joint, {}, {}, RotationOf(bone.skinning_matrices[key]),
                           RotationOf(skeleton_->bones[parent.bone].skinning_matrices[key]));
      for (int n = 0; n < pose.dof_count; ++n) {
        joint.dofs[n].low = Min(joint.dofs[n].low, pose.dofs[n].value);
        joint.dofs[n].high = Max(joint.dofs[n].high, pose.dofs[n].value);
      }
    }
    return joint;
  }

  // Hulls that nearly touch in the rest pose would jam the joints between them.
  bool AreClose(int32_t a, int32_t b, const BodyShapeLibrary& library) const {
    const auto convex = [&](int32_t part) {
      return assemblies_[part].parts[0].ToConvex({}).Transformed({}, library.tables());
    };
    const double near = Length(bounds_.size()) / 500;
    Polytope::Workspace workspace;
    return FindSeparation(convex(a), convex(b), near, workspace).distance < near;
  }

  const v1::Ragdoll& source_;
  std::shared_ptr<Skeleton> skeleton_;
  Bounds bounds_;
  std::vector<Shape> shapes_;
  std::vector<Assembly> assemblies_;
  std::vector<Joint> joints_;
  std::vector<std::pair<int32_t, int32_t>> exclusions_;
  // The parts' shapes in the library, for each scale.
  std::map<double, std::vector<int32_t>> body_shapes_;
};

}  // namespace

absl::Status AddRagdolls(const v1::Scene& scene, int32_t number, const AssetStore& assets,
                         const ScenePath& path, Object& object, RigidModel& rigid) {
  const v1::Object& source = scene.objects(number);
  const v1::Ragdoll& keys = source.ragdoll();
  const ScenePath ragdoll_path = path.Field("ragdoll");
  if (keys.has_blend() && !keys.has_release())
    return ragdoll_path.Field("blend").Error("needs \"release\"");
  ASSIGN_OR_RETURN(Skeleton skeleton, LoadSkeleton(keys, assets, ragdoll_path));
  RagdollTemplate prototype(keys, std::move(skeleton));
  RETURN_IF_ERROR(prototype.Make(ragdoll_path, rigid.library));
  ASSIGN_OR_RETURN(const std::vector<Motion> motions,
                   CompileCopies(scene, source, prototype.bounds(), path));
  if (motions.size() > 10'000)
    return path.Field("copies").Error("are over the limit of 10000 ragdolls");
  const bool is_keyed = prototype.is_animated() || !source.transform().keys().empty();
  const double release = keys.has_release() ? keys.release() : is_keyed ? kFar : -kFar;
  for (int32_t copy = 0; copy < std::ssize(motions); ++copy) {
    RETURN_IF_ERROR(prototype.AddCopy(
        number, copy, {.motion = motions[copy], .release = release, .blend = keys.blend()},
        -scene.preroll(), path, object, rigid));
  }
  return absl::OkStatus();
}

}  // namespace spindrift::server
