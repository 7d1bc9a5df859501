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
#include "gpu/particles/host_particles.h"

namespace spindrift {

struct Object {
  std::string name;
  Liquid liquid;
  // What it fills at the start, and how that moves.
  std::optional<Shape> shape;
  Vec3d velocity = {};
  // Set for plain particles, which are no liquid.
  std::optional<ContactMaterial> plain;
  // What each of those is drawn as.
  std::optional<Shape> instance;
};

// At least one particle, all of one object and without ids.
struct Arrival {
  HostParticles particles;
  // The first planes of the attributes that they bring.
  std::vector<int> given;
};

// What happens to the particles as they leave one frame.
struct Opening {
  int64_t frame_index = 0;
  std::vector<Arrival> arrivals;
  // The colliders that have a new shape all at once.
  std::vector<int32_t> reshaped;
};

// A run that needs more steps than this a frame would crawl, so it fails instead.
inline constexpr double kMostStepsPerFrame = 10000;

// Every value is set by whoever builds the model; the defaults are in the scene's definition.
struct SolverSettings {
  // The limit on the mean of max(0, density / rest density - 1).
  double max_density_error = 0;
  int max_iterations = 0;
  // How many spacings the fastest particle or collider may travel in a step.
  double cfl = 0;
  double max_step = 0;
  // Viscosity added between particles, in units of density · spacing² / Model::FallTime().
  double velocity_smoothing = 0;
};

struct Model {
  LengthScale scale;
  Vec3d gravity = {};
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
  // Absent from a scene of seeded liquids alone, which then pays nothing for it.
  std::optional<EffectsModel> effects;

  bool HasLiquid() const {
    return std::ranges::any_of(objects, [](const Object& object) { return !object.plain; });
  }

  bool ReportsContacts() const {
    return std::ranges::any_of(
        colliders, [](const Collider& collider) { return collider.response().reports(); });
  }

  // The scene's natural unit of time, √(spacing / gravity), with gravity no weaker than Earth's.
  double FallTime() const { return Sqrt(scale.spacing / Max(Length(gravity), 9.81)); }
};

}  // namespace spindrift
