#include "gpu/model/rigid/rigid_model.h"

#include <algorithm>

namespace spindrift {
namespace {

// As a bone's move takes its part, which can neither stretch nor shear.
Placement PlaceOfPart(const Affine& move, const Vec3d& centre) {
  return {move(centre), RotationOf(move)};
}

}  // namespace

Placement KinematicTarget::At(double time) const {
  const Placement own =
      skeleton ? PlaceOfPart(skeleton->MoveAt(bone, time), centre) : Placement{centre};
  return {motion.At(time)(own.position),
          RotationOf(Rotation(motion.degrees.At(time))).After(own.rotation)};
}

std::vector<Affine> Ragdoll::Moves(std::span<const Placement> parts, double time) const {
  time = Min(time, animation_end);
  const Affine scaling = {Axis(0) * scale, Axis(1) * scale, Axis(2) * scale};
  // From the animated skeleton to the world, as each part has it.
  std::vector<Affine> carried;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Skeleton::Part& part = skeleton->parts[i];
    const Placement animated = PlaceOfPart(skeleton->MoveAt(part.bone, time), part.centre);
    carried.push_back(parts[i].axes().After(scaling.After(animated.axes().Inverse())));
  }
  std::vector<Affine> moves(skeleton->bones.size());
  for (int32_t i = 0; i < std::ssize(moves); ++i)
    moves[i] = carried[skeleton->bones[i].part].After(skeleton->MoveAt(i, time));
  return moves;
}

bool RigidModel::Reports() const {
  return std::ranges::any_of(objects,
                             [](const OfObject& object) { return object.min_reported < kFar; }) ||
         std::ranges::any_of(joints, &Joint::can_break);
}

void RigidModel::Write(const RigidSeed& seed, const RotationAttributes& attributes, int64_t i,
                       HostParticles& particles) const {
  particles.Set(form, i, seed.form);
  particles.Set(attributes.orientation, i, seed.placement.rotation);
  if (size) particles.Set(*size, i, seed.size);
}

}  // namespace spindrift
