// The material of one liquid object, in the form that kernels read.
#pragma once

namespace spindrift {

// Every member is zero for an object that is not a liquid.
struct Liquid {
  float density;
  float inverse_density;
  // The dynamic viscosity, in Pa·s.
  float viscosity;
  float restitution;
};

// A liquid's optional effects. See Fluid in scene.proto.
struct Flow {
  float surface_tension = 0;
  float adhesion = 0;
  float vorticity = 0;
  // The inverse of the shear rate at which the liquid starts to thin, in seconds.
  float thinning_time = 0;
  float thinning_index = 1;
};

}  // namespace spindrift
