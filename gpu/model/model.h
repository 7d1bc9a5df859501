// Everything about a scene that stays the same while it runs. An edit makes a new one.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "gpu/collider/collider.h"
#include "gpu/effects/effects_model.h"
#include "gpu/fluid/fluid_attributes.h"
#include "gpu/fluid/liquid.h"
#include "gpu/fluid/smoothing.h"
#include "gpu/particles/host_particles.h"
#include "gpu/rigid/rigid_model.h"
#include "gpu/solid/solid_attributes.h"
#include "gpu/solid/structure.h"

namespace spindrift {

// At least one particle, all of one object and without ids.
struct Arrival {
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
  std::shared_ptr<const Arrival> points;
  Vec3d velocity = {};
  // Set for plain particles, which are no liquid.
  std::optional<ContactMaterial> plain;
  // What each of those, or each rigid body, is drawn as.
  std::optional<Shape> instance;
  Flow flow;
  Matter matter;
  std::shared_ptr<const Structure> structure;
  // The faces of a cloth or of quads at the start, which other objects' seeds keep clear of.
  std::optional<Shape> outline;
  // How many of its particles are expected to lie on each other.
  double layers = 1;

  bool is_liquid() const { return !plain && matter.is_liquid(); }
  bool is_rigid_body() const { return matter.kind == Matter::Kind::kRigidBody; }
  // Whether its particles are sorted in space, and feel their neighbours.
  bool is_sorted() const { return !plain && !is_rigid_body(); }
  // By their groups.
  bool Ignores(const Object& other) const {
    return (matter.ignores & other.matter.bits & (Matter::kLiquidBit - 1)) != 0;
  }
};

// What happens to the particles as they leave one frame.
struct Opening {
  int64_t frame_index = 0;
  std::vector<Arrival> arrivals;
  // The colliders that have a new shape all at once.
  std::vector<int32_t> reshaped;
};

// A run that needs more steps than this a frame would crawl, so it fails instead.
inline constexpr double kMaxStepsPerFrame = 10000;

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
  Opening opening;

  Schema schema;
  CoreAttributes core{schema};
  FluidAttributes fluid{schema};
  std::optional<FlowAttributes> flow;
  std::optional<LatticeAttributes> lattice;
  std::optional<StepAttributes> step;
  std::optional<SolidAttributes> solids;
  // Absent from a scene of seeded liquids alone, which then pays nothing for it.
  std::optional<EffectsModel> effects;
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
  Smoothing smoothing() const { return is_planar ? Smoothing::Planar() : Smoothing{}; }

  bool HasSorted() const { return std::ranges::any_of(objects, &Object::is_sorted); }

  bool ReportsContacts() const {
    return (rigid && rigid->Reports()) ||
           std::ranges::any_of(
               colliders, [](const Collider& collider) { return collider.response().reports(); });
  }

  // Of a rigid body among some particles.
  Placement PlacementOf(const HostParticles& particles, int64_t i) const {
    return {scale.ToMetres(particles.Get(core.position, i)),
            particles.Get(effects.value().attributes.orientation.value(), i)};
  }

  // The scene's natural unit of time, √(spacing / gravity), with gravity no weaker than Earth's.
  double FallTime() const { return Sqrt(scale.spacing / Max(Length(gravity), 9.81)); }
};

}  // namespace spindrift
