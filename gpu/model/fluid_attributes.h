// The particle attributes of a liquid. FLIP uses only a few of them.
#pragma once

#include "gpu/particles/schema.h"

namespace spindrift {

struct FluidAttributes {
  explicit FluidAttributes(Schema& schema)
      : density(schema.Declare<float>("density", Role::kOutput)),
        pressure(schema.Declare<float>("pressure", Role::kPrivateState)),
        compression(schema.Declare<float>("compression", Role::kScratch)),
        compliance(schema.Declare<float>("compliance", Role::kScratch)),
        correction(schema.Declare<float>("correction", Role::kPrivateState)),
        previous_iterate(schema.Declare<float>("previous_iterate", Role::kScratch)),
        trial_velocity(schema.Declare<Vec3f>("trial_velocity", Role::kScratch)),
        density_gradient(schema.Declare<Vec3f>("whole_gradient", Role::kScratch)),
        wall_fraction(schema.Declare<float>("wall_share", Role::kScratch)),
        wall_gradient(schema.Declare<Vec3f>("wall_gradient", Role::kScratch)),
        wall_flux(schema.Declare<float>("wall_flux", Role::kScratch)),
        wall_drag(schema.Declare<float>("wall_drag", Role::kScratch)),
        wall_velocity(schema.Declare<Vec3f>("wall_velocity", Role::kScratch)),
        clearance(schema.Declare<float>("clearance", Role::kScratch)) {}

  // Drops the stored attributes from the schema of a particle set that holds no liquid.
  void RetireFrom(Schema& schema) const {
    for (const Attribute<float> kept : {density, pressure, correction}) schema.Retire(kept);
  }

  // Frees the memory of those that only the SPH solvers use.
  void OmitSphFrom(Schema& schema, bool keeps_wall_fraction) const {
    for (const Attribute<float> unused :
         {pressure, compression, compliance, correction, previous_iterate, wall_flux, wall_drag})
      schema.Omit(unused);
    for (const Attribute<Vec3f> unused : {density_gradient, wall_gradient, wall_velocity})
      schema.Omit(unused);
    if (!keeps_wall_fraction) schema.Omit(wall_fraction);
  }

  // In kg/m³.
  Attribute<float> density;
  // In Pa, so that it can start the next step's solve whatever that step's size.
  Attribute<float> pressure;
  // The density divided by the rest density, minus 1.
  Attribute<float> compression;
  // The pressure that would remove a unit of compression in one second if the neighbours' pressures
  // stayed fixed. It is the inverse diagonal of the Jacobi iteration.
  Attribute<float> compliance;
  // The pressure of the constant-density solve times Δt², which makes it independent of the step's
  // size too.
  Attribute<float> correction;
  // The pressure of the previous iteration. Under pbf and wcsph it is the sum over the passes.
  Attribute<float> previous_iterate;
  // The velocity under the current pressure. After the solves, the particle moves at this velocity.
  Attribute<Vec3f> trial_velocity;
  // The gradient of the relative density, walls included. See SumDensity.
  Attribute<Vec3f> density_gradient;

  // What the walls contribute. See WallView.
  Attribute<float> wall_fraction;
  Attribute<Vec3f> wall_gradient;
  Attribute<float> wall_flux;
  Attribute<float> wall_drag;
  Attribute<Vec3f> wall_velocity;
  Attribute<float> clearance;
};

// Only in a scene whose liquids have a Flow; see FlowView.
struct FlowAttributes {
  explicit FlowAttributes(Schema& schema)
      : viscosity(schema.Declare<float>("flow.viscosity", Role::kScratch)),
        vorticity_magnitude(schema.Declare<float>("flow.vorticity_magnitude", Role::kScratch)),
        vorticity(schema.Declare<Vec3f>("flow.vorticity", Role::kScratch)),
        tension(schema.Declare<Vec3f>("flow.tension", Role::kScratch)) {}

  Attribute<float> viscosity, vorticity_magnitude;
  Attribute<Vec3f> vorticity, tension;
};

// Only in a scene where something may float in a liquid; see LatticeView.
struct LatticeAttributes {
  explicit LatticeAttributes(Schema& schema)
      : diagonal(schema.Declare<Vec3f>("lattice.diagonal", Role::kScratch)),
        off(schema.Declare<Vec3f>("lattice.off", Role::kScratch)) {}

  Attribute<Vec3f> diagonal, off;
};

}  // namespace spindrift
