// Everything about a scene that stays the same while it runs. An edit makes a new one.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "gpu/model/collider.h"
#include "gpu/model/effects/effects_model.h"
#include "gpu/model/fluid_attributes.h"
#include "gpu/model/liquid.h"
#include "gpu/model/particle_attributes.h"
#include "gpu/model/rigid/rigid_model.h"
#include "gpu/model/solid_attributes.h"
#include "gpu/model/structure.h"
#include "gpu/model/tuning/step.h"
#include "gpu/particles/host_particles.h"
#include "gpu/particles/position.h"

namespace spindrift {

// At least one particle, all of one object and without ids.
struct ParticleBatch {
  HostParticles particles;
  // The first planes of the attributes that they bring.
  std::vector<int> given;
};

struct Object {
  std::string name;
  Liquid liquid;
  // What each of its copies fills at the start, and how that moves.
  std::vector<Shape> shapes;
  // In place of those: the particles that it starts with.
  std::shared_ptr<const ParticleBatch> points;
  Vec3d velocity = {};
  // Set for plain particles, which are no liquid.
  std::optional<ContactMaterial> plain;
  // What each of those, or each rigid body, is drawn as.
  std::optional<Shape> instance;
  Flow flow;
  Material material;
  std::shared_ptr<const Structure> structure;
  // The faces of a cloth or of quads at the start, which other objects' seeds keep clear of.
  std::optional<Shape> outline;
  // How many of its particles are expected to lie on each other.
  double layers = 1;

  bool is_liquid() const { return !plain && material.is_liquid(); }
  bool is_rigid_body() const { return material.kind == Material::Kind::kRigidBody; }
  // Whether its particles are sorted in space, and feel their neighbours.
  bool is_sorted() const { return !plain && !is_rigid_body(); }
  // By their groups.
  bool Ignores(const Object& other) const {
    return (material.ignores & other.material.bits & (Material::kLiquidBit - 1)) != 0;
  }
};

// What happens to the particles as they leave one frame.
struct FrameEdits {
  int64_t frame_index = 0;
  std::vector<ParticleBatch> additions;
  // The colliders that have a new shape all at once.
  std::vector<int32_t> reshaped;
};

// Every value is set by whoever builds the model; the defaults are in the scene's definition.
struct SolverSettings {
  enum class Kind { kDfsph, kPbf, kWcsph };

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
  // Each is zero where the solver is to choose.
  int substeps = 0;
  int iterations = 0;
  bool sleep = true;
};

// For solvers that take several passes or substeps within a step.
struct StepAttributes {
  explicit StepAttributes(Schema& schema)
      : start_velocity(schema.Declare<Vec3f>("step.start_velocity", Role::kScratch)),
        acceleration(schema.Declare<Vec3f>("step.acceleration", Role::kScratch)),
        shift(schema.Declare<Vec3f>("step.shift", Role::kScratch)),
        layering(schema.Declare<float>("step.layering", Role::kScratch)) {}

  // What gravity, fields and viscosity add to this is spread over the step as an acceleration.
  Attribute<Vec3f> start_velocity, acceleration;
  // From its position.
  Attribute<Vec3f> shift;
  // See SumDensity.
  Attribute<float> layering;
};

struct Model {
  LengthScale scale;
  Vec3d gravity = {};
  // Without it there is no air.
  std::optional<Vec3d> wind;
  // Every particle stays at z = 0.
  bool is_planar = false;
  // About the farthest that the liquid could fall.
  double fall_height = 0;
  // Simulated seconds from one frame to the next, and before the first.
  double frame_seconds = 0;
  double preroll_seconds = 0;
  SolverSettings solver;
  std::vector<Object> objects;
  std::vector<Collider> colliders;
  FrameEdits frame_edits;

  Schema schema;
  CoreAttributes core{schema};
  FluidAttributes fluid{schema};
  std::optional<FlowAttributes> flow;
  std::optional<LatticeAttributes> lattice;
  std::optional<StepAttributes> step;
  std::optional<SolidAttributes> solids;
  // A scene of seeded liquids alone has neither of these two, and pays nothing for them.
  std::optional<AgeAttributes> aging;
  std::optional<EffectsModel> effects;
  // Only in a scene with rigid bodies, or with plain particles that rotate.
  std::optional<RotationAttributes> rotation;
  // Null in a scene without rigid bodies. One that has them has effects.
  std::shared_ptr<const RigidModel> rigid;

  bool HasLiquid() const { return std::ranges::any_of(objects, &Object::is_liquid); }
  // The least and the greatest.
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
    return (rigid && rigid->Reports()) ||
           std::ranges::any_of(
               colliders, [](const Collider& collider) { return collider.response().reports(); });
  }

  // Of a rigid body among some particles.
  Placement PlacementOf(const HostParticles& particles, int64_t i) const {
    return {scale.ToMetres(particles.Get(core.position, i)),
            particles.Get(rotation.value().orientation, i)};
  }

  // The scene's natural unit of time, √(spacing / gravity), with gravity no weaker than Earth's.
  double FallTime() const { return Sqrt(scale.spacing / Max(Length(gravity), kEarthGravity)); }
};

}  // namespace spindrift
