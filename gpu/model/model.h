// Everything about a scene that stays the same while it runs. An edit makes a new one.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "gpu/model/collider.h"
#include "gpu/model/effects/effects_model.h"
#include "gpu/model/flip_attributes.h"
#include "gpu/model/fluid_attributes.h"
#include "gpu/model/immersion_attributes.h"
#include "gpu/model/liquid.h"
#include "gpu/model/particle_attributes.h"
#include "gpu/model/rigid/rigid_model.h"
#include "gpu/model/solid_attributes.h"
#include "gpu/model/structure.h"
#include "gpu/model/tuning/step.h"
#include "gpu/particles/host_particles.h"
#include "gpu/particles/position.h"

namespace spindrift {

// Particles that a scene or an edit lists one by one. A batch has at least one particle, and all of
// them belong to one object. They have no ids yet.
struct ParticleBatch {
  HostParticles particles;
  // The first column of each attribute that the batch gives values for. Birth rules skip those.
  std::vector<int> given;
};

// One object of the scene: a material, and the particles that it starts with.
struct Object {
  std::string name;
  Liquid liquid;
  // The shape that each copy of the object fills at the start.
  std::vector<Shape> shapes;
  // The particles that the object starts with, if it lists them and fills no shapes.
  std::shared_ptr<const ParticleBatch> points;
  // The initial velocity of the particles that fill the shapes, in m/s.
  Vec3d velocity = {};
  // Set for plain particles, which feel no neighbours.
  std::optional<ContactMaterial> plain;
  // The shape that each plain particle or rigid body is drawn as.
  std::optional<Shape> instance;
  Flow flow;
  Material material;
  std::shared_ptr<const Structure> structure;
  // The faces of a cloth or of quads at the start, which other objects' seeds keep clear of.
  std::optional<Shape> outline;
  // How many particles deep the object is expected to pile.
  double layers = 1;
  // For a liquid under flip: those that pass through each other are in different layers.
  int32_t layer = 0;
  // For grains and soft bodies, in kg/m³.
  double solid_density = 0;

  bool is_liquid() const { return !plain && material.is_liquid(); }
  bool is_rigid_body() const { return material.kind == Material::Kind::kRigidBody; }
  // Whether its particles are sorted in space, and feel their neighbours.
  bool is_sorted() const { return !plain && !is_rigid_body(); }
  // Whether this object's collision groups make it pass through the other.
  bool Ignores(const Object& other) const {
    return (material.ignores & other.material.bits & (Material::kLiquidBit - 1)) != 0;
  }
};

// The changes that edits make to the particles at one frame, before the next step.
struct FrameEdits {
  int64_t frame_index = 0;
  std::vector<ParticleBatch> additions;
  // The indices of the colliders whose shape changes abruptly at this frame.
  std::vector<int32_t> reshaped;
};

// Every value is set by whoever builds the model; the defaults are in the scene's definition.
struct SolverSettings {
  enum class Kind { kDfsph, kPbf, kWcsph, kFlip };

  // The limit on the mean of max(0, density / rest density - 1).
  double max_density_error = 0;
  int max_iterations = 0;
  // How many spacings the fastest particle or collider may travel in a step.
  double cfl = 0;
  double max_step = 0;
  // Viscosity added between particles, in units of density · spacing² / Model::FallTime().
  double velocity_smoothing = 0;
  Kind kind = Kind::kDfsph;
  double sound_speed = 0;
  // Zero, in either of these two, leaves the choice to the solver.
  int substeps = 0;
  int iterations = 0;
  bool sleep = true;
};

// Scratch attributes for the solvers that take several passes or substeps within a step.
struct StepAttributes {
  explicit StepAttributes(Schema& schema)
      : start_velocity(schema.Declare<Vec3f>("step.start_velocity", Role::kScratch)),
        acceleration(schema.Declare<Vec3f>("step.acceleration", Role::kScratch)),
        shift(schema.Declare<Vec3f>("step.shift", Role::kScratch)),
        wall_weight(schema.Declare<float>("step.wall_weight", Role::kScratch)) {}

  // The velocity at the start of the step. What gravity, fields and viscosity add to it is spread
  // over the step as `acceleration`.
  Attribute<Vec3f> start_velocity, acceleration;
  // How far the particle has moved from its stored position so far in the step.
  Attribute<Vec3f> shift;
  // How much of the walls' density counts for the particle, from 0 to 1. See SumDensity.
  Attribute<float> wall_weight;
};

struct Model {
  LengthScale scale;
  Vec3d gravity = {};
  // The velocity of the air, in m/s. A scene without it has no air.
  std::optional<Vec3d> wind;
  // Whether every particle stays at z = 0.
  bool is_planar = false;
  // An estimate of the farthest that the liquid could fall, in metres.
  double fall_height = 0;
  // Simulated seconds from one frame to the next, and before the first frame.
  double frame_seconds = 0;
  double preroll_seconds = 0;
  SolverSettings solver;
  std::vector<Object> objects;
  std::vector<Collider> colliders;
  FrameEdits frame_edits;

  Schema schema;
  CoreAttributes core{schema};
  FluidAttributes fluid{schema};
  // Present if and only if the scene has a liquid and its solver is flip.
  std::optional<FlipAttributes> flip;
  std::optional<FlowAttributes> flow;
  std::optional<LatticeAttributes> lattice;
  std::optional<StepAttributes> step;
  std::optional<SolidAttributes> solids;
  std::optional<ImmersionAttributes> immersion;
  // A scene of seeded liquids alone has neither of these two, and pays nothing for them.
  std::optional<AgeAttributes> aging;
  std::optional<EffectsModel> effects;
  // Only in a scene with rigid bodies, or with plain particles that rotate.
  std::optional<RotationAttributes> rotation;
  // Null in a scene without rigid bodies. A scene with them always has `effects` too.
  std::shared_ptr<const RigidModel> rigid;

  bool HasLiquid() const { return std::ranges::any_of(objects, &Object::is_liquid); }
  // The minimum and the maximum rest density among the liquids, in kg/m³.
  std::pair<double, double> LiquidDensities() const {
    std::pair<double, double> range = {kFar, 0};
    for (const Object& object : objects) {
      if (object.is_liquid())
        range = {Min<double>(range.first, object.liquid.density),
                 Max<double>(range.second, object.liquid.density)};
    }
    return range;
  }

  bool HasSorted() const { return std::ranges::any_of(objects, &Object::is_sorted); }

  bool ReportsContacts() const {
    return (rigid && rigid->ReportsEvents()) ||
           std::ranges::any_of(
               colliders, [](const Collider& collider) { return collider.response().reports(); });
  }

  // The position and orientation of the rigid body in row `i`.
  Placement PlacementOf(const HostParticles& particles, int64_t i) const {
    return {scale.ToMetres(particles.Get(core.position, i)),
            particles.Get(rotation.value().orientation, i)};
  }

  // The scene's natural unit of time, √(spacing / gravity), with gravity no weaker than Earth's.
  double FallTime() const { return Sqrt(scale.spacing / Max(Length(gravity), kEarthGravity)); }
};

}  // namespace spindrift
