// The part of a model that describes rigid bodies, their joints and their rules. Live edits never
// change it.
#pragma once

#include <memory>
#include <optional>

#include "gpu/model/particle_attributes.h"
#include "gpu/model/rigid/joint.h"
#include "gpu/model/rigid/rules.h"
#include "gpu/model/rigid/skeleton.h"
#include "gpu/particles/host_particles.h"

namespace spindrift {

// The position of a body's centre of mass, and the rotation of its local axes.
struct Placement {
  Vec3d position = {};
  Quaternion<float> rotation = {0, 0, 0, 1};

  Affine axes() const {
    Affine map = AxesOf(rotation);
    map.offset = position;
    return map;
  }
};

// A body that exists at the start of the scene.
struct RigidSeed {
  int32_t object = 0;
  int32_t shape = 0;
  Placement placement;
  // The body's scale, relative to its object's scale.
  Vec3f size = {1, 1, 1};
};

// The path on which keyframes or a skeletal animation move a kinematic body.
struct KinematicTarget {
  int64_t id = 0;
  // The keyframed transform. Its scale is constant.
  Motion motion;
  // The centre of mass, before `motion` is applied.
  Vec3d centre = {};
  // The animation that moves a ragdoll's part. Null for any other body.
  std::shared_ptr<const Skeleton> skeleton;
  int32_t bone = 0;
  // The body is kinematic until the time `release`. The target's hold on it then fades out over
  // `blend` seconds.
  double release = kFar, blend = 0;

  Placement At(double time) const;
};

// One copy of a ragdoll object. Its parts have consecutive ids from `first_id`.
struct Ragdoll {
  int32_t object;
  int32_t copy;
  int64_t first_id;
  std::shared_ptr<const Skeleton> skeleton;
  double scale;
  // A bone that has no body of its own is animated within its part until this time, and then keeps
  // that pose.
  double animation_end;

  // Returns each bone's transform from the skin's bind pose to the world.
  std::vector<Affine> SkinningMatrices(std::span<const Placement> parts, double time) const;
};

struct RigidModel {
  static constexpr int32_t kNoShape = -1;

  struct PerObject {
    // The object's seeds have `count` consecutive ids from `first_id`.
    int64_t first_id = 0;
    int32_t count = 0;
    // The shape of the bodies that emitters add to the object, or kNoShape if none feeds it.
    int32_t emitted_shape = kNoShape;
    // Contacts at this speed or more are reported.
    double min_reported = kFar;
  };

  explicit RigidModel(Schema& schema)
      : shape(schema.Declare<int32_t>("rigid.form", Role::kPrivateState)),
        start_velocity(schema.Declare<Vec3f>("rigid.start_velocity", Role::kScratch)) {}

  // Whether any body reports its contacts, or any joint can break.
  bool ReportsEvents() const;
  // Sets the attributes that particle `i` has as a body, beyond those that every particle has.
  void Write(const RigidSeed& seed, const RotationAttributes& attributes, int64_t i,
             HostParticles& particles) const;

  // The index of the body's shape in the library. Checkpoints store it under the name
  // "rigid.form", so that name cannot change.
  Attribute<int32_t> shape;
  // The velocity at the start of the step, before the force fields change it.
  Attribute<Vec3f> start_velocity;
  // Present only in a scene whose copies differ in size.
  std::optional<Attribute<Vec3f>> size;

  BodyShapeLibrary library;
  std::vector<PerObject> objects;
  // A seed's id is its index here.
  std::vector<RigidSeed> seeds;
  std::vector<KinematicTarget> kinematic_targets;
  std::vector<Ragdoll> ragdolls;
  std::vector<Joint> joints;
  // The ids of pairs of bodies that do not collide, besides the pairs that joints connect.
  std::vector<std::pair<int64_t, int64_t>> exclusions;
  std::vector<ContactRule> contact_rules;
  std::vector<BodyRule> body_rules;
  // The objects and colliders that the rules apply to. Each rule refers to ranges of this list.
  std::vector<int32_t> rule_targets;
  // The names by which error messages refer to the scene's joints and rules.
  std::vector<std::string> joint_names, contact_rule_names, body_rule_names;
};

}  // namespace spindrift
