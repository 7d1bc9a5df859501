#include "gpu/model/rigid/rigid_model.h"

#include <algorithm>

namespace spindrift {
namespace {

// Places a part by its bone's skinning matrix. A rigid part cannot stretch or shear, so only the
// rotation is kept.
Placement PlacementOfPart(const Affine& skinning, const Vec3d& centre) {
  return {skinning(centre), RotationOf(skinning)};
}

}  // namespace

Placement KinematicTarget::At(double time) const {
  const Placement local = skeleton ? PlacementOfPart(skeleton->SkinningMatrixAt(bone, time), centre)
                                   : Placement{centre};
  return {motion.At(time)(local.position),
          RotationOf(Rotation(motion.degrees.At(time))).After(local.rotation)};
}

std::vector<Affine> Ragdoll::SkinningMatrices(std::span<const Placement> parts, double time) const {
  time = Min(time, animation_end);
  const Affine scaling = {Axis(0) * scale, Axis(1) * scale, Axis(2) * scale};
  // For each part, the transform from the animated skeleton to the world.
  std::vector<Affine> to_world;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Skeleton::Part& part = skeleton->parts[i];
    const Placement animated =
        PlacementOfPart(skeleton->SkinningMatrixAt(part.bone, time), part.centre);
    to_world.push_back(parts[i].axes().After(scaling.After(animated.axes().Inverse())));
  }
  std::vector<Affine> matrices(skeleton->bones.size());
  for (int32_t i = 0; i < std::ssize(matrices); ++i)
    matrices[i] = to_world[skeleton->bones[i].part].After(skeleton->SkinningMatrixAt(i, time));
  return matrices;
}

bool RigidModel::ReportsEvents() const {
  return std::ranges::any_of(objects,
                             [](const PerObject& object) { return object.min_reported < kFar; }) ||
         std::ranges::any_of(joints, &Joint::can_break);
}

void RigidModel::Write(const RigidSeed& seed, const RotationAttributes& attributes, int64_t i,
                       HostParticles& particles) const {
  particles.Set(shape, i, seed.shape);
  particles.Set(attributes.orientation, i, seed.placement.rotation);
  if (size) particles.Set(*size, i, seed.size);
}

}  // namespace spindrift
