// The rigid bodies' part of a model. No edit changes it.
#pragma once

#include <memory>
#include <optional>

#include "gpu/model/particle_attributes.h"
#include "gpu/model/rigid/joint.h"
#include "gpu/model/rigid/rules.h"
#include "gpu/model/rigid/skeleton.h"
#include "gpu/particles/host_particles.h"

namespace spindrift {

// Of a body's centre of mass and its own axes.
struct Placement {
  Vec3d position = {};
  Quaternion<float> rotation = {0, 0, 0, 1};

  Affine axes() const {
    Affine map = AxesOf(rotation);
    map.offset = position;
    return map;
  }
};

struct RigidSeed {
  int32_t object = 0;
  int32_t form = 0;
  Placement placement;
  // Over its object's own scale.
  Vec3f size = {1, 1, 1};
};

// Where keys or an animation put a body.
struct KinematicTarget {
  int64_t id = 0;
  // Its scale has no keys.
  Motion motion;
  // Before the motion.
  Vec3d centre = {};
  // Null for a body of its own.
  std::shared_ptr<const Skeleton> skeleton;
  int32_t bone = 0;
  // It is held until the first, and less and less for the second after that.
  double release = kFar, blend = 0;

  Placement At(double time) const;
};

// One copy. Its parts have the ids from `first_id` on.
struct Ragdoll {
  int32_t object;
  int32_t copy;
  int64_t first_id;
  std::shared_ptr<const Skeleton> skeleton;
  double scale;
  // Bones that are no body keep the place in their part that they have at this time.
  double animation_end;

  // For each bone, from the modelled skin to the world.
  std::vector<Affine> Moves(std::span<const Placement> parts, double time) const;
};

struct RigidModel {
  struct OfObject {
    // Of its seeds.
    int64_t first_id = 0;
    int32_t count = 0;
    // -1 unless an emitter feeds it.
    int32_t emitted_shape = -1;
    // Contacts at this speed or more are reported.
    double min_reported = kFar;
  };

  explicit RigidModel(Schema& schema)
      : form(schema.Declare<int32_t>("rigid.form", Role::kPrivateState)),
        start_velocity(schema.Declare<Vec3f>("rigid.start_velocity", Role::kScratch)) {}

  bool Reports() const;
  // Sets all that a body has beside what any particle has.
  void Write(const RigidSeed& seed, const RotationAttributes& attributes, int64_t i,
             HostParticles& particles) const;

  Attribute<int32_t> form;
  Attribute<Vec3f> start_velocity;
  // Only where copies differ in size.
  std::optional<Attribute<Vec3f>> size;

  BodyShapeLibrary library;
  std::vector<OfObject> objects;
  // Their ids are their places here.
  std::vector<RigidSeed> seeds;
  std::vector<KinematicTarget> kinematic_targets;
  std::vector<Ragdoll> ragdolls;
  std::vector<Joint> joints;
  // The ids of bodies that pass through each other, beside those that joints join.
  std::vector<std::pair<int64_t, int64_t>> exclusions;
  std::vector<ContactRule> contact_rules;
  std::vector<BodyRule> body_rules;
  std::vector<int32_t> listed;
  // For errors: of the scene's joints, and of the rules.
  std::vector<std::string> joint_names, contact_rule_names, body_rule_names;
};

}  // namespace spindrift
